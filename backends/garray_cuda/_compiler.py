"""CUDA C++ and its compiler, NVRTC. Neither needs a GPU.

CuPy's own way to NVRTC appends `-ftz=true` to the caller's options and keeps a disk cache with no bound.
"""

from __future__ import annotations

from importlib.resources import files
from typing import Any

from cuda.bindings import nvrtc

from garray.backend import CompilationError, settings
from garray_codegen import Dialect

_EXACT = ("-fmad=false", "-ftz=false", "-prec-div=true", "-prec-sqrt=true")
_FAST = ("-fmad=true", "-ftz=true", "-prec-div=false", "-prec-sqrt=false")


def cuda_dialect(multiprocessors: int) -> Dialect:
    def read(name: str) -> str:
        return (files("garray_cuda") / "c" / name).read_text(encoding="utf-8")

    return Dialect(
        prelude=read("prelude.cu"),
        entry=_entry,
        group_size=256,
        units=multiprocessors,
        atomic_bytes=8,
        packs=True,
        warp=32,
        functions=("" if settings().fast_math else read("division.cu")) + read("functions.cu"),
    )


def _entry(buffers: int, group_size: int, body: str) -> str:
    pointers = "".join(f"char* __restrict__ buffer{number}, " for number in range(buffers))
    return (
        f'extern "C" __global__ void __launch_bounds__({group_size})\n'
        f"run({pointers}const Args a) {{\n"
        "  const unsigned group = blockIdx.x;\n"
        "  const int item = threadIdx.x;\n"
        f"{body}\n"
        "}"
    )


class Compiler:
    def __init__(self, capability: int) -> None:
        """`capability` is 90 for compute capability 9.0."""
        supported = _call(nvrtc.nvrtcGetSupportedArchs)[0]
        version = _call(nvrtc.nvrtcVersion)
        self.version = "NVRTC {}.{}".format(*version)
        self.supports_card = capability >= min(supported)
        self._native = capability in supported
        # For a card newer than the compiler, the driver finishes the job from PTX.
        older = max((arch for arch in supported if arch <= capability), default=capability)
        target = f"sm_{capability}" if self._native else f"compute_{older}"
        self.options: tuple[str, ...] = (
            f"-arch={target}",
            "-std=c++17",
            "-w",
            *(_FAST if settings().fast_math else _EXACT),
        )
        if version >= [12, 4]:
            self.options += ("-minimal",)  # without textures and the runtime's types, it starts a fifth sooner

    def compile(self, source: str) -> bytes:
        (program,) = _call(nvrtc.nvrtcCreateProgram, source.encode(), b"kernel.cu", 0, [], [])
        try:
            (status,) = nvrtc.nvrtcCompileProgram(program, len(self.options), [o.encode() for o in self.options])
            if status:
                log = _read(program, nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog)
                raise CompilationError(f"{log.decode(errors='replace').rstrip(chr(0))}\n\n{source}")
            if self._native:
                return _read(program, nvrtc.nvrtcGetCUBINSize, nvrtc.nvrtcGetCUBIN)
            return _read(program, nvrtc.nvrtcGetPTXSize, nvrtc.nvrtcGetPTX)
        finally:
            nvrtc.nvrtcDestroyProgram(program)


def _read(program: Any, get_size: Any, get: Any) -> bytes:
    content = bytearray(_call(get_size, program)[0])
    _call(get, program, content)
    return bytes(content)


def _call(function: Any, *args: Any) -> list[Any]:
    status, *results = function(*args)
    if status:
        raise CompilationError(f"{function.__name__} failed with {status.name}")
    return results
