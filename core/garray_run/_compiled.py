"""Whether the hot path runs compiled. Python takes a compiled module before its source, unless this steps in.

It does so for `GARRAY_COMPILED=0`, and in a checkout whose sources have changed since they were compiled.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from importlib.machinery import FileFinder, ModuleSpec, SourceFileLoader

_CORE = os.path.dirname(os.path.dirname(__file__))
STAMP = os.path.join(_CORE, "garray_run", "_compiled_from")
"""An editable install leaves a `fingerprint` here: a line for each source that it compiled."""
_SWITCH = {"0": False, "1": True, "false": False, "true": True, "off": False, "on": True, "no": False, "yes": True}


def is_wanted() -> bool:
    given = os.environ.get("GARRAY_COMPILED", "")
    text = given.strip().lower() or "1"
    if text not in _SWITCH:
        raise ValueError(f"GARRAY_COMPILED={given!r} is not valid. Choose one of: {', '.join(_SWITCH)}.")
    return _SWITCH[text]


def fingerprint(sources: Sequence[str]) -> str:
    """The sources' checksums and their paths, which are relative to the folder that holds the packages."""
    from zlib import crc32  # only a checkout needs it

    lines = []
    for source in sources:
        with open(os.path.join(_CORE, source), "rb") as file:
            lines.append(f"{crc32(file.read()):08x} {source}\n")
    return "".join(lines)


def _is_stale() -> bool:
    if not os.path.exists(STAMP):
        return False
    with open(STAMP, encoding="utf-8") as file:
        stamp = file.read()
    sources = [line.partition(" ")[2] for line in stamp.splitlines()]
    return stamp != fingerprint([source for source in sources if os.path.exists(os.path.join(_CORE, source))])


class _SourcesOnly:
    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if not path or not name.startswith(("garray.", "garray_run.")):
            return None
        return FileFinder(path[0], (SourceFileLoader, [".py"])).find_spec(name)


if __name__ == "garray_run._compiled" and (not is_wanted() or _is_stale()):
    sys.meta_path.insert(0, _SourcesOnly)
