"""Fixtures of the op level."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator

import numpy as np
import pytest

from garray.backend import Device
from garray_conformance.oracle import require
from garray_conformance.suite.ops.case import Build, Case, Finding, current_device, run_packed


class Checker:
    """Runs cases, notes their errors for the report, and fails the test at the first wrong one."""

    def __init__(self, device: Device, note: Callable[[tuple[str, object]], None]) -> None:
        self._device, self._note = device, note

    def __call__(self, case: Case) -> None:
        require(*(node.dtype for node in case.nodes))
        if (needed := case.argument_bytes()) > self._device.info.max_argument_bytes:
            pytest.skip(f"not supported: the device declares room for fewer than {needed} bytes of arguments")
        self.findings(*case.run(self._device).values())

    def packed(self, build: Build, ops: tuple[str, ...], op: str, *arguments: Hashable) -> None:
        result = run_packed(self._device, build, ops, op, *arguments)
        if isinstance(result, Case):
            self(result)
        else:
            self.findings(result)

    def findings(self, *findings: Finding) -> None:
        for finding in findings:
            if finding.ulp is not None:
                self._note(("ulp", finding.ulp))
            if finding.problem:
                pytest.fail(finding.problem, pytrace=False)


@pytest.fixture
def backend() -> Device:
    return current_device()


@pytest.fixture
def check(backend: Device, request: pytest.FixtureRequest) -> Checker:
    return Checker(backend, request.node.user_properties.append)


@pytest.fixture
def dtype(request: pytest.FixtureRequest) -> np.dtype[np.generic]:
    """For indirect parameters: the dtype of that name, if the device declares it."""
    require(request.param)
    return np.dtype(request.param)


@pytest.fixture(autouse=True)
def _quiet_oracle() -> Iterator[None]:
    with np.errstate(all="ignore"):
        yield
