"""What the guide tells the author of a dialect, such as one for Metal, is all that the generator asks for."""

import re
from pathlib import Path

from garray.backend import DTYPES, SCALAR_OPS
from garray_codegen import Dialect
from garray_codegen._expressions import cast, operation
from garray_codegen._library import with_helpers
from garray_conformance.suite.ops.scalars import ops_of

ROOT = Path(__file__).parents[3]


def without_comments(source):
    return re.sub("//.*", "", source)


def test_every_pointer_says_which_memory_it_points_to():
    for path in (ROOT / "backends" / "garray_codegen" / "c").glob("*.c"):
        pointers = re.findall(r"(\w+ )?(?:const )?\b(?:[TRU]|char|[iuf]\d+)\*", without_comments(path.read_text()))
        assert set(pointers) <= {"GLOBAL ", "PRIVATE "}, path.name


def test_guide_lists_each_function_that_a_dialect_must_supply():
    calls = [operation(op, dtype, "xyz"[: SCALAR_OPS[op].arity]) for dtype in DTYPES for op in ops_of(dtype)]
    calls += [cast("x", source, target) for source in DTYPES for target in DTYPES]
    source = with_helpers("\n".join(calls), Dialect(prelude="", entry=print).helpers)
    source += "".join(path.read_text() for path in (ROOT / "backends" / "garray_codegen" / "c").glob("s[co]*_*.c"))
    called = set(re.findall(r"\b([a-z][a-z0-9]*)\(", without_comments(source)))
    called -= set(re.findall(r"^INLINE \w+ (\w+)\(", source, re.MULTILINE))  # the kernels' own
    guide = (ROOT / "docs" / "writing-a-backend.md").read_text()
    rows = re.findall(r"^\| (?:always|unless declined|for complex)[^|]*\|(.*)", guide, re.MULTILINE)
    assert set(re.findall(r"`(\w+)`", " ".join(rows))) == called
