"""Run part of the conformance suite on `cpu`, and build each kernel of it for other systems too, with ziglang.

    python tests/backends/cpu/cross_compile.py ops

The arguments are those of `garray conformance`.
"""

import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor

TARGETS = {"aarch64-linux-gnu": "linux", "aarch64-macos": "darwin", "aarch64-windows-gnu": "win32"}


def main():
    from garray._command import main as garray
    from garray.backend import CompilationError
    from garray_cc._compiler import Compiler
    from garray_cc._search import zig
    from garray_cpu._processor import cores

    sources, start = {}, Compiler.start

    def note(compiler, source, *arguments, **options):
        sources[source] = None
        return start(compiler, source, *arguments, **options)

    Compiler.start = note
    status = garray(["conformance", "--device", "cpu", "-j", "0", *sys.argv[1:]])

    def failure(compiler, source):
        try:
            start(compiler, source).result()
        except CompilationError as error:
            return f"{error}\n\n{source}"

    for target, system in TARGETS.items():
        compiler = Compiler([*zig(), "-target", target], [], system, "aarch64")
        with ThreadPoolExecutor(cores()) as pool:
            failures = list(filter(None, pool.map(failure, [compiler] * len(sources), sources)))
        print(*failures[:1], f"{target}: {len(sources) - len(failures)} of {len(sources)} sources built", flush=True)
        status |= bool(failures)
    return status


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as os.environ["GARRAY_CACHE_DIR"]:
        sys.exit(main())
