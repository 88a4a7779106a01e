"""The import hook. It gives the top of a user's module its hooked form, if that has a loop or is the program itself."""

from __future__ import annotations

import functools
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from itertools import repeat
from types import CodeType, ModuleType

from garray_run import _conditions, _ownership
from garray_run._compiling import has_loop, hooked_module, may_be_hooked
from garray_run._functions import Origin
from garray_run._ledger import ledger
from garray_run._sources import Source, sources


def hooked(code: CodeType, text: bytes) -> CodeType:
    """The hooked form of a module's code, if it can have one."""
    if _conditions.is_traced() or not may_be_hooked(code):
        return code
    try:
        source = sources[code.co_filename] = Source(text, code.co_filename, code=code)
        return hooked_module(code, source.tree, Origin().new_region, "arm_module" if ledger.forced else None)
    except Exception:  # it is nested too deeply to have two forms, or has syntax that is newer than garray
        return code


class Finder:
    """Finds what `PathFinder` does, with the same loader. It imports nothing, so it cannot re-enter itself."""

    def __init__(self, program: str | None = None) -> None:
        self._programs = (program, f"{program}.__main__", "__main__")

    def install(self) -> None:
        sys.meta_path.insert(sys.meta_path.index(PathFinder), self)

    def remove(self) -> None:
        sys.meta_path.remove(self)

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path, target)
        if spec and type(spec.loader) is SourceFileLoader and _ownership.is_users_module(name, spec.loader.path):
            # Through `next` and `map`, which have no frames, the traceback of a `SyntaxError` is importlib's own.
            codes = map(functools.partial(self._hooked, spec.loader, name), map(spec.loader.get_code, repeat(name)))
            vars(spec.loader)["get_code"] = functools.partial(next, codes)
        return spec

    def _hooked(self, loader: SourceFileLoader, name: str, code: CodeType | None) -> CodeType | None:
        del vars(loader)["get_code"]
        sources.pop(loader.path, None)  # it may be loaded again after an edit
        if code is None:
            return None
        _conditions.note_hidden_callers(code)
        wanted = ledger.forced or name in self._programs or has_loop(code)
        return hooked(code, loader.get_data(loader.path)) if wanted else code
