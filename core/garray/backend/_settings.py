"""The `GARRAY_*` environment variables, read once, when first needed."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from garray_cc import cache_folder

T = TypeVar("T")

_SWITCH = {"0": False, "1": True, "false": False, "true": True, "off": False, "on": True, "no": False, "yes": True}


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The environment's choices. `docs/backends.md` describes each variable."""

    backend: str | None
    precision: int
    fusion: bool
    fast_math: bool
    check: str | None
    implicit_conversion: str
    memory_limit: int | None
    cache_dir: Path
    threads: int | None = None


@functools.cache
def settings() -> Settings:
    """Return this process's settings, or raise `ValueError` naming a bad variable and its valid values."""
    return Settings(
        backend=_text("GARRAY_BACKEND") or None,
        precision=_choice("GARRAY_PRECISION", {"32": 32, "64": 64}, 32),
        fusion=_choice("GARRAY_FUSION", _SWITCH, True),
        fast_math=_choice("GARRAY_FAST_MATH", _SWITCH, False),
        check=_choice("GARRAY_CHECK", {"off": None, "nan": "nan", "finite": "finite"}, None),
        implicit_conversion=_choice("GARRAY_IMPLICIT_CONVERSION", {v: v for v in ("allow", "warn", "refuse")}, "allow"),
        memory_limit=_bytes("GARRAY_MEMORY_LIMIT"),
        cache_dir=Path(cache_folder()),
        threads=_count("GARRAY_NUM_THREADS"),
    )


def _text(variable: str) -> str:
    return os.environ.get(variable, "").strip().lower()


def _choice(variable: str, choices: Mapping[str, T], default: T) -> T:
    text = _text(variable)
    if text and text not in choices:
        raise ValueError(f"{variable}={os.environ[variable]!r} is not valid. Choose one of: {', '.join(choices)}.")
    return choices.get(text, default)


def _count(variable: str) -> int | None:
    text = _text(variable)
    if text and not (text.isdecimal() and int(text)):
        raise ValueError(f"{variable}={os.environ[variable]!r} is not valid. Give a whole number, at least 1.")
    return int(text) if text else None


def _bytes(variable: str) -> int | None:
    text = _text(variable)
    if not text:
        return None
    match = re.fullmatch(r"(\d+(?:\.\d*)?(?:e\d\d?)?)\s*(?:([kmgt])(i?))?b?", text)
    if not match:
        raise ValueError(
            f"{variable}={os.environ[variable]!r} is not valid. Give a number of bytes, or one such as 500MB or 2GiB."
        )
    number, prefix, binary = match.groups()
    return int(float(number) * (1024 if binary else 1000) ** " kmgt".index(prefix or " "))
