"""A vendor's file of failures that are known, each with its reason."""

from __future__ import annotations

import re
import tomllib
from pathlib import Path
from typing import NamedTuple


class Known(NamedTuple):
    test: str
    """A test's name as a failure prints it, in which `*` stands for any text."""
    reason: str

    def covers(self, test: str) -> bool:
        return bool(re.fullmatch(".*".join(map(re.escape, self.test.split("*"))), test))


def read_known(path: Path) -> list[Known]:
    """Raises `ValueError` for a file that cannot be read, or that is not as `docs/conformance.md` shows."""
    try:
        content = tomllib.loads(path.read_text(encoding="utf-8"))
    except (OSError, ValueError) as error:
        raise ValueError(f"--known {path}: {error}") from error
    entries = content.pop("failure", [])
    if content or not isinstance(entries, list) or not all(map(_is_entry, entries)):
        raise ValueError(f"--known {path}: it must hold only [[failure]] tables, each with a `test` and a `reason`.")
    return [Known(**entry) for entry in entries]


def _is_entry(entry: object) -> bool:
    has_fields = isinstance(entry, dict) and set(entry) == set(Known._fields)
    return has_fields and isinstance(entry, dict) and all(isinstance(x, str) and x.strip() for x in entry.values())
