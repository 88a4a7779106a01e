"""Kernels that are written by hand, not generated."""

from __future__ import annotations

import struct
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from garray.backend import Buffer
from garray_codegen._dialect import Dialect
from garray_codegen._library import instantiate
from garray_codegen._source import assemble

if TYPE_CHECKING:
    from garray_codegen._device import CompiledDevice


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

    def prepare(
        self, device: CompiledDevice, groups: int, numbers: Mapping[str, int], late: Sequence[str]
    ) -> Callable[..., None]:
        """Return `launch(buffers, *values)`. `Args` holds `numbers`, and those values under the names in `late`."""
        fields, values = [*numbers, *late], tuple(numbers.values())
        layout = struct.Struct(f"{len(fields)}q")
        handle = device._fitted(self.source(device.dialect, fields), self.group_size)
        run = device.launcher(handle, groups, self.group_size, self.buffers, layout.size)

        def launch(buffers: Sequence[Buffer], *late_values: int) -> None:
            run(buffers, layout.pack(*values, *late_values))

        return launch


def ceil_div(count: int, size: int) -> int:
    return -(-count // size)


def scratch(device: CompiledDevice, count: int, dtype: np.dtype[Any]) -> Buffer:
    return device.allocate(16 * ceil_div(count * dtype.itemsize, 16))
