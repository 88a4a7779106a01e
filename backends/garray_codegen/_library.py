"""The helper functions in `c/*.c`, written once for a kind of type and instantiated for the types a source calls.

A template begins with a line `//: name kinds`, where kinds are `dtype.kind` letters and `h` is float16. Within it
`T` is the type, `R` its real counterpart and `U` the unsigned integer of a real's width; `BITS` is that width. A
name that ends in `_T`, `_R` or `_U` is another helper's. Decimal literals with a point take the precision of `R`.
"""

from __future__ import annotations

import functools
import re
from importlib.resources import files
from typing import Any

import numpy as np

from garray.backend import DTYPES


def type_name(dtype: np.dtype[Any]) -> str:
    """bool is `b8`, a byte that holds 0 or 1; float16 is `f16`, its bits in a `u16`."""
    return f"{dtype.kind}{8 * dtype.itemsize}"


_DTYPES = {type_name(dtype): dtype for dtype in DTYPES}
_CALL = re.compile(rf"\b(\w+)_({'|'.join(_DTYPES)})\(")
_LITERAL = re.compile(r"(?<![\w.])(\d+\.\d*(?:e[-+]?\d+)?|0x[\da-f.]+p[-+]?\d+)(?![\w.])")


@functools.cache
def read(name: str) -> str:
    return (files("garray_codegen") / "c" / name).read_text(encoding="utf-8")


@functools.lru_cache(maxsize=1024)
def instantiate(template: str, dtype: np.dtype[Any]) -> str:
    real = np.finfo(dtype).dtype if dtype.kind == "c" else dtype
    names = {"T": type_name(dtype), "R": type_name(real), "U": f"u{8 * real.itemsize}", "BITS": str(8 * real.itemsize)}
    text = re.sub(r"(?<![A-Za-z0-9])([TRU]|BITS)\b", lambda found: names[found[1]], template)
    return text if real == np.float64 else _LITERAL.sub(r"\1f", text)


@functools.cache
def _templates(overrides: str) -> dict[tuple[str, str], str]:
    templates = {}
    for text in (read("scalar.c"), read("complex.c"), read("atomic.c"), overrides):
        for name, kinds, body in re.findall(r"^//: (\w+) (\w+)\n(.*?)(?=^//: |\Z)", text, re.MULTILINE | re.DOTALL):
            templates.update({(name, kind): body.strip() for kind in kinds})
    return templates


def has_helper(name: str, dtype: np.dtype[Any], overrides: str) -> bool:
    return (name, _kind(dtype)) in _templates(overrides)


def _kind(dtype: np.dtype[Any]) -> str:
    return "h" if dtype == np.float16 else dtype.kind


def with_helpers(text: str, overrides: str) -> str:
    """`text`, after the types and helpers that it needs and no others, so a float32 kernel never names a double."""
    templates = _templates(overrides)
    helpers: dict[tuple[str, str], str] = {}

    def collect(caller: str, visiting: frozenset[tuple[str, str]]) -> None:
        for call in _CALL.findall(caller):
            name, dtype = call[0], _DTYPES[call[1]]
            template = templates.get((name, _kind(dtype)))
            if template and call not in helpers and call not in visiting:
                helper = instantiate(template, dtype)
                collect(helper, visiting | {call})
                helpers[call] = helper

    collect(text, frozenset())
    text = "\n\n".join([*helpers.values(), text])
    types = {
        "b8": "typedef u8 b8;",
        "f16": "typedef u16 f16;",
        "c64": "#ifndef c64\ntypedef struct { f32 re, im; } c64;\n#endif",
        "c128": "typedef struct { f64 re, im; } c128;",
    }
    words = set(re.findall(r"\w+", text))
    return "\n".join([*(line for name, line in types.items() if name in words), "", text])
