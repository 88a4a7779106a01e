"""Run a routine between guard bytes, and judge what it leaves."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pytest

from garray.backend import Device, Routine, Tensor
from garray_conformance.oracle import require
from garray_conformance.suite.ops.case import Finding, Output
from garray_conformance.suite.ops.expected import Array, DType, Exactly, Expected
from garray_conformance.suite.ops.launching import Prepared
from garray_conformance.suite.ops.memory import FRESH, UNALIGNED, Region

Input = Array | tuple[Region, Tensor]
"""An array, which is laid out in C order at an odd offset; or a region and how it is described."""


def _dense(region: Region) -> tuple[Region, Tensor]:
    return region, Tensor(region.dtype, region.shape, np.empty(region.shape, np.uint8).strides)


class Routines:
    def __init__(self, device: Device, note: Callable[[Finding], None]) -> None:
        self._device, self._note, self._context = device, note, ""

    def run(
        self, name: str, inputs: Sequence[Input], outputs: Sequence[tuple[tuple[int, ...], DType]], *options: Any
    ) -> list[Array]:
        """The outputs, once no other byte is found to have changed."""
        sources = [x if isinstance(x, tuple) else _dense(Region.of(x, UNALIGNED)) for x in inputs]
        require(*(dtype for _, dtype in outputs))
        if not self._device.has_routine(name, sources[0][1].dtype):
            pytest.skip(f"not supported: the device declares no {name} routine for some dtypes")
        regions, tensors = zip(*(_dense(Region(dtype, shape, FRESH)) for shape, dtype in outputs), *sources)
        count, offsets = len(outputs), [region.offset for region in regions]
        routine = Routine(name, tensors[:count], tensors[count:], options)
        self._context = f"{routine}\noffsets {offsets}"
        buffers = [region.upload(self._device) for region in regions]
        Prepared(self._device, routine)(buffers, offsets, [])
        results = [region.download(self._device, buffers[n], n < count) for n, region in enumerate(regions)]
        self._report(Finding("\n".join(stray for _, stray in results if stray)))
        return [values for values, _ in results[:count]]

    def judge(self, what: str, actual: Array, expected: Expected | Array) -> None:
        """Compare something that came of the last run."""
        expected = Exactly(expected) if isinstance(expected, np.ndarray) else expected
        self._report(Output(0, expected, what).examine(actual))

    def expect(self, name: str, inputs: Sequence[Input], dtype: DType, expected: Expected, *options: Any) -> None:
        """Run a routine that has one output, of this dtype."""
        self.judge(name, self.run(name, inputs, [(expected.values.shape, dtype)], *options)[0], expected)

    def _report(self, finding: Finding) -> None:
        self._note(Finding(finding.problem and f"{finding.problem}\n\n{self._context}", finding.ulp))
