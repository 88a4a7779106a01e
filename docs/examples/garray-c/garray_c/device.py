"""The device: buffers are host memory, and each kernel is a small shared library."""

import ctypes
import platform
import subprocess
import tempfile
import weakref
from collections.abc import Sequence
from pathlib import Path

from garray.backend import Buffer, CompilationError, DeviceInfo, settings
from garray_codegen import CompiledDevice, Dialect, Launcher
from garray_numpy import HostDevice

PRELUDE = """
#include <stdint.h>
#include <tgmath.h>  // makes exp, fabs and the rest take float and double alike

typedef int8_t i8; typedef int16_t i16; typedef int32_t i32; typedef int64_t i64;
typedef uint8_t u8; typedef uint16_t u16; typedef uint32_t u32; typedef uint64_t u64;
typedef float f32; typedef double f64;

#define INLINE static inline
#define GLOBAL
#define PRIVATE
#define UNROLL
#define LANE_LOOP
"""


def entry(buffers: int, group_size: int, body: str) -> str:
    """A GPU would run the groups side by side. Here they are the turns of a loop, with one item in each."""
    parameters = "".join(f"char* restrict buffer{n}, " for n in range(buffers))
    arguments = "".join(f"buffers[{n}], " for n in range(buffers))
    return f"""\
static void run_group({parameters}const Args a, const i64 group, const int item) {{
{body}
}}

void run(char** buffers, const Args* a, i64 groups) {{
  for (i64 group = 0; group < groups; group++) run_group({arguments}*a, group, 0);
}}"""


class CDevice(HostDevice, CompiledDevice):
    """`HostDevice` gives it memory, and NumPy's sorts, transforms, solvers and products."""

    dialect = Dialect(prelude=PRELUDE, entry=entry)

    def __init__(self, compiler: list[str]) -> None:
        contraction = "fast" if settings().fast_math else "off"
        self.command = [*compiler, "-std=c11", "-O1", "-shared", "-fPIC", f"-ffp-contract={contraction}"]
        version = subprocess.run([*compiler, "--version"], capture_output=True, text=True, check=True).stdout
        self.compiler = " ".join(self.command)
        self.info = DeviceInfo(
            name=f"{platform.machine()} CPU",
            driver=version.splitlines()[0],
            max_row_length=2**15,
            survives_fork=True,
            repeatable_scatters=True,  # one core does them in order
        )

    def compile(self, source: str) -> bytes:
        with tempfile.TemporaryDirectory() as folder:
            library = Path(folder, "kernel.so")
            command = [*self.command, "-x", "c", "-", "-o", str(library), "-lm"]
            result = subprocess.run(command, input=source, capture_output=True, text=True, check=False)
            if result.returncode:
                raise CompilationError(f"{result.stderr}\n{source}")
            return library.read_bytes()

    def load(self, binary: bytes) -> ctypes.CDLL:
        with tempfile.NamedTemporaryFile(suffix=".so") as file:
            file.write(binary)
            file.flush()
            library = ctypes.CDLL(file.name)
        # ctypes never unloads a library by itself.
        weakref.finalize(library, ctypes.CDLL(None).dlclose, ctypes.c_void_p(library._handle)).atexit = False
        return library

    def launcher(self, handle: ctypes.CDLL, group_size: int, buffers: int, args_bytes: int) -> Launcher:
        pointers = ctypes.c_void_p * buffers

        def launch(groups: int, arrays: Sequence[Buffer], args: bytes) -> None:
            handle.run(pointers(*(array.ctypes.data for array in arrays)), args, ctypes.c_int64(groups))

        return launch
