"""The planner as a pure function: instructions in, kernels out, and no device anywhere."""

import numpy as np
import pytest

from garray._array.folds import _reduction
from garray._array.indexed import _gather, _scatter
from garray._plan.form import Instruction, Limits, Need
from garray._plan.planner import plan
from garray._record.layout import layout_of, new_layout
from garray._record.program import INT64, Program
from garray.backend import Apply, Fold, Gather, Load, Scalar

F32 = np.dtype(np.float32)
ROWS = {"row_length": 1024}


class View:
    def __init__(self, storage, layout, offset=0):
        self.storage, self.layout, self.offset = storage, layout, offset

    def strided(self, shape, strides, offset=0):
        return View(self.storage, layout_of(shape, strides, self.layout.dtype, True, False), offset)


class Script:
    """Writes instructions as the front-end would."""

    def __init__(self):
        self.instructions, self.sizes, self.starts, self.scalars = [], [], {}, 0

    def array(self, *shape, dtype=F32):
        return self._new(new_layout(shape, dtype))

    def _new(self, layout):
        self.sizes.append(layout.size)
        return View(len(self.sizes) - 1, layout)

    def add(self, recipe, *inputs, out=None):
        form, operands = recipe.pattern.form(iter(recipe.numbers)), (out or self._new(recipe.layout), *inputs)
        views = tuple(self.starts.setdefault((x.storage, x.offset), len(self.starts)) for x in operands)
        self.instructions.append(Instruction(form, tuple(x.storage for x in operands), views, self.scalars))
        self.scalars += sum(isinstance(node, Scalar) for node in form.nodes)
        return operands[0]

    def map(self, op, *operands, out=None):
        """An operand of None is a scalar."""
        arrays = [x for x in operands if x]
        program = Program(op, np.broadcast_shapes(*(x.layout.shape for x in arrays)))
        value = program.apply(op, *(program.load(x.layout) if x else program.scalar(F32) for x in operands))
        if out:
            form = program.store(value, out.layout, whole=out.layout.size == self.sizes[out.storage])
        else:
            form = program.store(value, new_layout(program.shape, F32))
        return self.add(form, *arrays, out=out)

    def fold(self, op, x, *axes, keepdims=False):
        return self.add(_reduction(op, x.layout, axes, keepdims, F32), x)

    def gather(self, x, index):
        return self.add(_gather(x.layout, (0,), (index.layout,), 0, False), index, x)

    def add_at(self, x, index, values):
        self.add(
            _scatter("add", False, (values.layout,), x.layout, (0,), (index.layout,), 0, False), index, values, out=x
        )

    def outer(self, op, x, y):
        return self.map(op, x.strided((*x.layout.shape, 1), (1, 0)), y)

    def plan(self, *wanted, referenced=(), **limits):
        needs = [Need.DEAD] * len(self.sizes)
        for need, views in ((Need.REFERENCED, referenced), (Need.WANTED, wanted)):
            for view in views:
                needs[view.storage] = need
        return plan(self.instructions, needs, Limits(**limits), {})


@pytest.fixture
def s():
    return Script()


def writes(made):
    return [set(step.writes) for step in made.steps]


def storages(*views):
    return {view.storage for view in views}


def count(step, kind):
    return sum(isinstance(node, kind) for node in step.op.nodes)


def test_chain_is_one_kernel_that_stores_no_temporary(s):
    x = s.array(10, 20)
    y = s.map("add", s.map("exp", s.map("multiply", x, None)), x)
    (step,) = s.plan(y).steps
    assert set(step.storages) == storages(x, y)
    assert (count(step, Load), count(step, Apply), count(step, Scalar)) == (1, 3, 1)
    assert step.geometry.shape == (200,)


def test_dead_result_is_not_computed(s):
    x = s.array(100)
    s.map("exp", x)
    assert s.plan().steps == ()
    (step,) = s.plan(s.map("negative", x)).steps
    assert step.instructions == (1,)


def test_several_outputs_share_a_kernel_and_their_common_work(s):
    shared = s.map("exp", s.array(100))
    outputs = s.map("sin", shared), s.map("cos", shared), s.map("negative", shared)
    (step,) = s.plan(*outputs).steps
    assert step.writes == storages(*outputs)
    assert count(step, Apply) == 4


def test_referenced_intermediate_is_stored_and_forwarded(s):
    x = s.array(100)
    named = s.map("exp", x)
    y = s.map("negative", named)
    (step,) = s.plan(y, referenced=[named]).steps
    assert (step.reads, step.writes) == (storages(x), storages(named, y))


def test_producers_fuse_into_several_reductions(s):
    x = s.array(50, 60)
    squares = s.map("multiply", x, x)
    folds = s.fold("sum", squares, 1), s.fold("max", squares, 1)
    (step,) = s.plan(*folds).steps
    assert (step.op.kind, step.writes, count(step, Fold)) == ("reduce", storages(*folds), 2)
    assert (step.geometry.rows, step.geometry.row_length) == (50, 60)


def test_gather_fuses_with_its_consumer_but_its_source_is_in_memory(s):
    table, index = s.map("exp", s.array(100)), s.array(30, dtype=INT64)
    y = s.map("negative", s.gather(table, index))
    made = s.plan(y)
    assert writes(made) == [storages(table), storages(y)]
    assert count(made.steps[1], Gather) == 1
    assert table.storage in made.releases[1]


def test_producer_fuses_into_a_scatter(s):
    x = s.array(10)
    s.add_at(x, s.array(30, dtype=INT64), s.map("exp", s.array(30)))
    (step,) = s.plan(x).steps
    assert (step.op.kind, step.writes) == ("scatter", storages(x))


def test_scatter_waits_for_a_gather_from_its_target(s):
    x, index = s.array(10), s.array(30, dtype=INT64)
    picked = s.gather(x, index)
    s.add_at(x, index, picked)
    assert writes(s.plan(x)) == [storages(picked), storages(x)]


def test_updates_in_place_are_one_kernel_with_one_store_each(s):
    weights, momentum, gradient = s.array(100), s.array(100), s.array(100)
    s.map("multiply", momentum, None, out=momentum)
    s.map("add", momentum, gradient, out=momentum)
    s.map("subtract", weights, s.map("multiply", momentum, None), out=weights)
    (step,) = s.plan(weights, momentum).steps
    assert (len(step.op.effects), count(step, Load), step.writes) == (2, 3, storages(weights, momentum))


def test_stencil_costs_one_temporary(s):
    x = s.array(100)
    left, middle, right = (x.strided((98,), (1,), offset) for offset in range(3))
    mean = s.map("multiply", s.map("add", left, right), None)
    s.map("add", middle, mean, out=middle)
    assert writes(s.plan(x)) == [storages(mean), storages(x)]


def test_stencil_of_gathers_costs_one_temporary(s):
    x = s.array(100)
    left, right = (s.gather(x, s.array(100, dtype=INT64)) for _ in range(2))
    mean = s.map("multiply", s.map("add", left, right), None)
    s.map("add", x, mean, out=x)
    assert writes(s.plan(x)) == [storages(mean), storages(x)]


def test_reader_of_another_view_runs_before_the_write(s):
    x = s.array(10, 10)
    before = s.map("exp", x.strided((10, 10), (1, 10)))
    s.map("negative", x, out=x)
    y = s.map("add", before, x)
    assert writes(s.plan(x, y)) == [storages(before), storages(x, y)]


def softmax(s, x):
    e = s.map("exp", s.map("subtract", x, s.fold("max", x, 1, keepdims=True)))
    return s.map("divide", e, s.fold("sum", e, 1, keepdims=True))


def test_softmax_is_one_row_program(s):
    y = softmax(s, s.array(50, 100))
    assert writes(s.plan(y, **ROWS)) == [storages(y)]


@pytest.mark.parametrize("row_length", [0, 99])
def test_row_too_long_for_the_device_is_not_revisited(s, row_length):
    steps = s.plan(softmax(s, s.array(50, 100)), row_length=row_length).steps
    assert [count(step, Fold) for step in steps] == [1, 1, 0]


def test_epilogue_joins_its_reduction_only_where_the_device_allows(s):
    y = s.map("sqrt", s.fold("sum", s.array(50, 5000), 1))
    assert [len(s.plan(y, **limits).steps) for limits in (ROWS, {})] == [1, 2]


def test_sums_down_long_columns_share_their_epilogue(s):
    y = s.map("subtract", s.fold("sum", s.array(5000, 50), 0), s.fold("sum", s.array(5000, 50), 0))
    assert writes(s.plan(y, **ROWS)) == [storages(y)]


def test_sum_used_along_a_long_column_is_finished_first(s):
    x = s.array(5000, 50)
    mean = s.fold("sum", x, 0)
    y = s.map("add", s.fold("sum", s.map("subtract", x, mean), 0), mean)
    assert [count(step, Fold) for step in s.plan(y, **ROWS).steps] == [1, 1]


def test_softmax_down_short_columns_is_one_row_program(s):
    y = softmax(s, s.array(50, 21, 1000))
    assert writes(s.plan(y, **ROWS)) == [storages(y)]


def test_sums_of_rows_and_of_columns_stay_apart(s):
    x = s.array(500, 500)
    assert len(s.plan(*(s.map("sqrt", s.fold("sum", x, axis)) for axis in (0, 1)), **ROWS).steps) == 2


def test_short_fold_of_a_broadcast_feeds_another_fold_unstored(s):
    points, centres = s.array(1000, 1, 8), s.array(100, 8)
    d = s.map("subtract", points, centres)
    nearest = s.fold("argmin", s.fold("sum", s.map("multiply", d, d), 2), 1)
    assert writes(s.plan(nearest)) == [storages(nearest)]


def test_named_broadcast_stays_pending_unless_it_is_wanted(s):
    x = s.array(1000)
    d = s.outer("subtract", x, x)
    total = s.fold("sum", d, 1)
    made = s.plan(total, referenced=[x, d])
    assert (writes(made), made.kept) == ([storages(total)], {0})
    made = s.plan(total, d, referenced=[x])
    assert (set().union(*writes(made)), made.kept) == (storages(total, d), set())


def test_named_broadcast_is_stored_before_its_input_is_written(s):
    x = s.array(1000)
    d = s.outer("subtract", x, x)
    s.map("negative", x, out=x)
    made = s.plan(x, referenced=[d])
    assert (writes(made), made.kept) == ([storages(d), storages(x)], set())


def test_costly_operand_of_a_broadcast_is_computed_once(s):
    costly = s.map("exp", s.map("sin", s.array(2000)))
    total = s.fold("sum", s.outer("multiply", costly, s.array(2000)), 0, 1)
    assert writes(s.plan(total)) == [storages(costly), storages(total)]


def test_kernel_is_the_same_for_other_sizes():
    def kernel(*shape):
        s = Script()
        return s.plan(s.map("add", s.map("exp", s.array(*shape)), None)).steps[0].op

    assert kernel(7) == kernel(1000) == kernel(3, 5, 11)


def test_planning_changes_nothing_and_repeats_itself(s):
    y = softmax(s, s.array(50, 100))
    before = list(s.instructions)
    assert s.plan(y) == s.plan(y)
    assert s.instructions == before


@pytest.mark.parametrize("nodes", [1, 7, 200])
def test_long_chain_is_cut_to_the_limit_on_nodes_and_nothing_recurses(s, nodes):
    x = s.array(100)
    for _ in range(1400):
        x = s.map("sin", x)
    lengths = [count(step, Apply) for step in s.plan(x, nodes=nodes).steps]
    assert (max(lengths), sum(lengths)) == (nodes, 1400)
    assert len(lengths) == 1400 // nodes


@pytest.mark.parametrize(
    "limits", [{"operands": 3}, {"operands": 32}, {"argument_bytes": 256}, {"argument_bytes": 1024}]
)
def test_many_inputs_and_outputs_keep_to_the_limits_on_arguments(s, limits):
    total, kept = s.array(10, 10), []
    for n in range(100):
        total = s.map("add", s.map("multiply", total, None), s.array(10, 10).strided((10, 10), (1, 10)))
        kept += [total] * (n % 3 == 0)
    made, bounds = s.plan(total, *kept, **limits), Limits(**limits)
    for step in made.steps:
        rank, operands = len(step.geometry.shape), len(step.op.operands)
        assert operands <= bounds.operands
        assert 8 * (len(step.storages) + operands * (1 + rank) + rank + len(step.scalars)) <= bounds.argument_bytes
    assert set().union(*writes(made)) >= storages(total, *kept)
