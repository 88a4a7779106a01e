"""Whether the hot path runs compiled. Python takes a compiled module before its source, unless this steps in.

It does so for `GARRAY_COMPILED=0`, and in a checkout whose sources have changed since they were compiled.
"""

from __future__ import annotations

import os
import sys
import zlib
from collections.abc import Sequence
from importlib.machinery import FileFinder, ModuleSpec, SourceFileLoader
from pathlib import Path

_PACKAGE = Path(__file__).parent
STAMP = _PACKAGE / "_compiled_from"
"""An editable install leaves the sources' `fingerprint` here."""


def is_wanted() -> bool:
    return os.environ.get("GARRAY_COMPILED", "").strip().lower() not in ("0", "false", "off", "no")


def fingerprint() -> str:
    files = [path for header in sorted(_PACKAGE.glob("*/*.pxd")) for path in (header, header.with_suffix(".py"))]
    return str(zlib.crc32(b"".join(map(Path.read_bytes, files))))


class _SourcesOnly:
    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if not path or not name.startswith("garray."):
            return None
        return FileFinder(path[0], (SourceFileLoader, [".py"])).find_spec(name)


if __name__ == "garray._engine" and (not is_wanted() or (STAMP.exists() and STAMP.read_text() != fingerprint())):
    sys.meta_path.insert(0, _SourcesOnly)
