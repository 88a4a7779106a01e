"""C, as gcc and clang take it."""

from __future__ import annotations

from importlib.resources import files

from garray.backend import SCALAR_OPS
from garray_codegen import Dialect
from garray_cpu._mathematics import FUNCTIONS

_UNITS = 32
"""Work is cut up as if for this many cores, however many there are, so that they cannot change a sum's rounding."""


def read(*names: str) -> str:
    return "\n".join((files("garray_cpu") / "c" / name).read_text(encoding="utf-8") for name in names)


def cpu_dialect() -> Dialect:
    return Dialect(
        prelude=read("common.h", "prelude.h") + "".join(map(_macro, FUNCTIONS)),
        entry=_entry,
        units=_UNITS,
        checkpoints=True,
        functions=read("functions.c") + "".join(map(_on_lanes, FUNCTIONS)),
    )


def _macro(op: str) -> str:
    place = list(FUNCTIONS).index(op)
    if SCALAR_OPS[op].arity == 1:
        return f"#define {FUNCTIONS[op]}(x) ELEMENTARY({place}, x, x, 1)\n"
    return f"#define {FUNCTIONS[op]}(x, y) ELEMENTARY({place}, x, y, 2)\n"


def _on_lanes(op: str) -> str:
    place = list(FUNCTIONS).index(op)
    parameters, arguments = ("const T* x", "x, 0") if SCALAR_OPS[op].arity == 1 else ("const T* x, const T* y", "x, y")
    return (
        f"//: {op}_lanes f\n"
        f"INLINE void {op}_lanes_T(T* out, {parameters}, int lanes) "
        f"{{ elementary({place}, sizeof(T), out, {arguments}, lanes); }}\n"
    )


def _entry(buffers: int, group_size: int, body: str) -> str:
    parameters = "".join(f"char* restrict buffer{number}, " for number in range(buffers))
    arguments = "".join(f"buffers[{number}], " for number in range(buffers))
    stop = "EXPORT volatile int garray_stop = 0;\n\n" if "CHECKPOINT" in body else ""
    return f"""\
{stop}INLINE void run_group({parameters}const Args a, const i64 group, const int item) {{
{body}
}}

EXPORT void run(char* const* buffers, const Args* a, i64 group) {{ run_group({arguments}*a, group, 0); }}

#ifdef WORK
EXPORT const i64 work_at = __builtin_offsetof(Args, WORK), work_bytes = sizeof(idx);
#else
EXPORT const i64 work_at = 0, work_bytes = 0;
#endif"""
