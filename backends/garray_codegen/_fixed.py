"""Kernels that are written by hand, not generated."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from garray_codegen._calls import Calls, Offset
from garray_codegen._dialect import Dialect
from garray_codegen._library import instantiate
from garray_codegen._source import assemble

LOCAL_BYTES = 2**15
"""The local memory that every OpenCL device gives a group."""


class FixedKernel(NamedTuple):
    template: str
    """In the notation of `_library.py`: declarations, the line `//: run`, and the body of the entry point."""
    dtype: np.dtype[Any]
    macros: Mapping[str, object]
    buffers: int
    group_size: int
    """The template knows it as `GROUP`."""

    def source(self, dialect: Dialect, fields: Sequence[str]) -> str:
        declarations, body = instantiate(self.template, self.dtype).split("//: run\n")
        lines = [f"#define {name} {value}" for name, value in {"GROUP": self.group_size, **self.macros}.items()]
        lines += [f"typedef struct {{ i64 {', '.join(fields)}; }} Args;", declarations]
        return assemble(dialect, "\n".join(lines), body, self.buffers, self.group_size)

    def add(
        self, calls: Calls, dialect: Dialect, groups: int, buffers: Sequence[int], numbers: Mapping[str, int | Offset]
    ) -> None:
        """Add a call whose `Args` holds these numbers."""
        source = _source(self._replace(macros=()), tuple(self.macros.items()), dialect, tuple(numbers))  # type: ignore[arg-type]
        calls.kernel(source, (groups, self.group_size), buffers, "q" * len(numbers), [*numbers.values()])


@functools.lru_cache(maxsize=256)
def _source(kernel: FixedKernel, macros: Any, dialect: Dialect, fields: tuple[str, ...]) -> str:
    return kernel._replace(macros=dict(macros)).source(dialect, fields)


def ceil_div(count: int, size: int) -> int:
    return -(-count // size)
