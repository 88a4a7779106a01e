"""Fixtures of the op level."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Hashable, Iterator

import numpy as np
import pytest

from garray.backend import Device
from garray_conformance.crashes import Crashes
from garray_conformance.oracle import require
from garray_conformance.suite.ops.case import Case, Finding, current_device
from garray_conformance.suite.ops.packing import Build, run_packed
from garray_conformance.suite.ops.routines import Routines


class Checker:
    """Runs cases, notes their errors for the report, and fails the test at the first wrong one."""

    def __init__(self, device: Device, test: pytest.Item) -> None:
        self._device, self._test, self._note = device, test.nodeid, test.user_properties.append
        folder = test.config.getoption("crashes", None)
        self._crashes = Crashes(folder) if folder else None

    def __call__(self, case: Case) -> None:
        require(*(node.dtype for node in case.nodes))
        if excess := case.excess(self._device.info):
            pytest.skip(f"not supported: the device declares room for fewer than {excess}")
        self.findings(*case.run(self._device).values())

    def packed(self, build: Build, ops: tuple[str, ...], op: str, *arguments: Hashable) -> None:
        """The op must be the test's first parameter."""
        if self._crashes and self._crashes.has_crashed(self._test):
            self._note(("suspicion", "a kernel that it shares with other ops crashed or hung"))
            ops = (op,)
        result = run_packed(self._device, build, ops, op, arguments, self._watch)
        if isinstance(result, Case):
            self(result)
        else:
            self.findings(result)

    def _watch(self) -> contextlib.AbstractContextManager[None]:
        return self._crashes.in_shared_kernel(self._test) if self._crashes else contextlib.nullcontext()

    def findings(self, *findings: Finding) -> None:
        for finding in findings:
            if finding.ulp is not None:
                self._note(("ulp", finding.ulp))
            if finding.suspicion:
                self._note(("suspicion", finding.suspicion))
            if finding.problem:
                pytest.fail(finding.problem, pytrace=False)


@pytest.fixture(autouse=True)
def _as_for_large_arrays(backend: Device, monkeypatch: pytest.MonkeyPatch) -> None:
    """The C generator gives small arrays its plainest work shapes. The other levels meet those, and this the rest."""
    if shapes := sys.modules.get("garray_codegen._work_shape"):
        monkeypatch.setattr(shapes, "SMALL", 0)


@pytest.fixture
def backend() -> Device:
    return current_device()


@pytest.fixture
def check(backend: Device, request: pytest.FixtureRequest) -> Checker:
    return Checker(backend, request.node)


@pytest.fixture
def routines(backend: Device, check: Checker) -> Routines:
    return Routines(backend, check.findings)


@pytest.fixture
def dtype(request: pytest.FixtureRequest) -> np.dtype[np.generic]:
    """For indirect parameters: the dtype of that name, if the device declares it."""
    require(request.param)
    return np.dtype(request.param)


@pytest.fixture(autouse=True)
def _quiet_oracle() -> Iterator[None]:
    with np.errstate(all="ignore"):
        yield
