"""A user's kernel, built by hand and run between guard bytes. `programs` tests what `@kernel` makes of Python."""

import numpy as np
import pytest

from garray.backend import Procedure, Routine, Statement, Tensor
from garray_conformance.suite.ops.case import INT64, Output, launch_and_examine
from garray_conformance.suite.ops.expected import Exactly
from garray_conformance.suite.ops.launching import Prepared
from garray_conformance.suite.ops.memory import BACKWARDS, FRESH, STRIDED, UNALIGNED, Region
from garray_conformance.suite.ops.samples import LONG, ordinary

INT32 = np.dtype(np.int32)
OUT, TOTALS, TABLE, PLACES = range(4)
# total = 0; for k in range(2): total += table[places[i]]; out[i] = total; atomic_add(totals, -1, total)
PROCEDURE = Procedure(
    variables=(*[INT64] * 12, np.dtype(bool)),
    scalars=(INT32,),
    body=(
        Statement("index", 0, value=0),
        Statement("constant", 1, value=0),
        Statement("constant", 2, value=-1),
        Statement("copy", 3, (1,)),
        Statement("size", 4, value=0, array=TOTALS),
        Statement("copy", 5, (4,)),
        Statement(
            "loop",
            body=(
                Statement("equal", 12, (5, 1)),
                Statement("if", args=(12,), body=(Statement("break"),)),
                Statement("load", 6, (0,), 0, PLACES),
                Statement("load", 7, (6,), 0, TABLE),
                Statement("add", 8, (3, 7)),
                Statement("copy", 3, (8,)),
                Statement("add", 9, (5, 2)),
                Statement("copy", 5, (9,)),
            ),
        ),
        Statement("store", args=(3, 0), value=0, array=OUT),
        Statement("atomic_add", args=(3, 2), value=0, array=TOTALS),
    ),
    buffers=(OUT, TOTALS, TABLE, PLACES),
)


@pytest.mark.parametrize("n", [1, 257, LONG])
@pytest.mark.parametrize("stray", [None, 50, -51], ids=["in_range", "above", "below"])
def test_procedure_writes_what_it_should_and_no_more(check, backend, n, stray):
    if not backend.runs_procedures:
        pytest.skip("not supported: the device declares no procedures")
    table, places, before = ordinary(INT64, 50), np.random.default_rng(n).integers(-50, 50, n), ordinary(INT64, n, 1)
    after = 2 * table[places]
    total = after.sum()
    if stray:
        total, places[-1], after[-1] = after[:-1].sum(), stray, before[-1]
    arrays = [(before, STRIDED), (np.array([3, 0]), UNALIGNED), (table, BACKWARDS), (places, UNALIGNED)]
    regions = [Region.of(*array) for array in arrays]
    tensors = tuple(Tensor(INT64, region.shape, tuple(stride or 1 for stride in region.strides)) for region in regions)
    launch = Prepared(backend, Routine("procedure", tensors[:2], tensors[2:], (PROCEDURE, (n,))))
    expected = {OUT: after, TOTALS: np.array([3, total]), 4: np.array([9 if stray else 0], INT32)}
    outputs = [Output(buffer, Exactly(values)) for buffer, values in expected.items()]
    flag, offsets = Region.of(np.zeros(1, INT32), FRESH), [region.offset for region in regions]
    check.findings(*launch_and_examine(backend, launch, [*regions, flag], offsets, [9], outputs).values())
