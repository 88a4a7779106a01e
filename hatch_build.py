"""Compile the hot path with Cython: each module of the core that has a `.pxd` file beside it.

Without a C compiler, or with `GARRAY_COMPILED=0`, the build goes on and those modules run as Python.
"""

from __future__ import annotations

import os
import runpy
import shlex
import shutil
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

DIRECTIVES = {"language_level": 3, "annotation_typing": False, "auto_pickle": False}


def source_of(header: Path) -> Path:
    """The module itself, unless it has a version in Cython's own language."""
    return next(path for path in (header.with_suffix(".pyx"), header.with_suffix(".py")) if path.exists())


def compile_hot_path(core: Path, scratch: Path) -> list[Path]:
    """Return the extension modules, relative to `scratch / "lib"`."""
    from Cython.Build import cythonize
    from numpy import get_include
    from setuptools import Distribution, Extension

    flags = [] if os.name == "nt" else ["-O2", "-g0", "-fno-plt", *shlex.split(os.environ.get("CFLAGS", ""))]
    modules = [
        Extension(
            ".".join(path.relative_to(core).with_suffix("").parts),
            [str(source_of(path))],
            include_dirs=[get_include(), str(path.parent)],
            extra_compile_args=flags,
        )
        for path in sorted(core.rglob("*.pxd"))
    ]
    for batch in (modules[-1:], modules[:-1]):  # one first, so that a missing compiler shows at once
        options = {"include_path": [str(core)], "compiler_directives": DIRECTIVES, "nthreads": os.cpu_count() or 0}
        cache = "CYTHON_CACHE_DIR" in os.environ  # for one who builds for several Pythons
        translated = cythonize(batch, build_dir=str(scratch / "c"), quiet=True, cache=cache, **options)
        command: Any = Distribution({"ext_modules": translated}).get_command_obj("build_ext")
        command.build_lib, command.build_temp, command.parallel = str(scratch / "lib"), str(scratch), os.cpu_count()
        command.ensure_finalized()
        command.run()
    return [Path(command.get_ext_filename(module.name)) for module in modules]


class HotPath(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        from setuptools.errors import CCompilerError, ExecError, PlatformError

        self._scratch, core = Path(tempfile.mkdtemp()), Path(self.root, "core")
        engine = runpy.run_path(str(core / "garray_run" / "_compiled.py"))
        if not engine["is_wanted"]():
            return
        try:
            modules = compile_hot_path(core, self._scratch)
        except (CCompilerError, ExecError, PlatformError) as error:
            self.app.display_warning(f"garray's hot path will be interpreted, since it did not compile: {error}")
            return
        for module in modules:
            if version == "editable":
                (core / module).unlink(missing_ok=True)  # a running program may have it mapped
                shutil.copy(self._scratch / "lib" / module, core / module)
            else:
                build_data["force_include"][str(self._scratch / "lib" / module)] = module.as_posix()
        if version == "editable":
            headers = [path.relative_to(core) for path in sorted(core.rglob("*.pxd"))]
            parts = [*headers, *[source_of(core / header).relative_to(core) for header in headers]]
            sources = [path.as_posix() for path in (*parts, *sorted(p.relative_to(core) for p in core.rglob("*.pxi")))]
            Path(engine["STAMP"]).write_text(engine["fingerprint"](sources), encoding="utf-8")
        else:
            build_data.update(pure_python=False, infer_tag=True)

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        shutil.rmtree(self._scratch)
