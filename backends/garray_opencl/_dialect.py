"""OpenCL C 1.2."""

from __future__ import annotations

from importlib.resources import files

from garray.backend import settings
from garray_codegen import Dialect

_DOUBLES = (
    "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\ntypedef double f64;\n#define f64x2 double2\n#define f64x4 double4\n"
)
_OF_ANGLES = ("sin", "cos", "tan")
_LONG_ATOMICS = "#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable\n"


def read(name: str) -> str:
    return (files("garray_opencl") / "c" / name).read_text(encoding="utf-8")


def opencl_dialect(*, group_size: int, units: int, long_atomics: bool) -> Dialect:
    """A `group_size` of 1 means a CPU, whose compiler must be handed long loops and explicit vectors."""
    loops = "#define LANE_LOOP UNROLL\n" if group_size > 1 else read("cpu.cl")
    return Dialect(
        prelude=f"#pragma OPENCL FP_CONTRACT {'ON' if settings().fast_math else 'OFF'}\n"
        f"{_LONG_ATOMICS * long_atomics}{read('prelude.cl')}{loops}",
        entry=_entry,
        group_size=group_size,
        units=units,
        atomic_bytes=8 if long_atomics else 4,
        packs=True,
        vector_math=0 if group_size > 1 else 8,
        functions=read("functions.cl") + "".join(read("angles.cl").replace("FUNCTION", op) for op in _OF_ANGLES),
    )


def with_doubles_if_used(source: str) -> str:
    return _DOUBLES + source if "f64" in source else source


def _entry(buffers: int, group_size: int, body: str) -> str:
    pointers = "".join(f"GLOBAL char* restrict buffer{number}, " for number in range(buffers))
    return (
        f"__kernel __attribute__((reqd_work_group_size({group_size}, 1, 1)))\n"
        f"void run({pointers}const Args a) {{\n"
        "  const size_t group = get_group_id(0);\n"
        "  const int item = get_local_id(0);\n"
        f"{body}\n"
        "}"
    )
