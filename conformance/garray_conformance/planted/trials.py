"""Run parts of the suite on many devices, in this process. Collecting the tests is slow, so it is done once."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import pytest

import garray as ga
from garray._runtime import devices
from garray.backend import Device
from garray_conformance.runner import ISOLATED, SUITE

_SIGNS = ("results are wrong", "were overwritten", "AssertionError")


class Trial(NamedTuple):
    device: Device
    wanted: Callable[[str], bool]
    """Which tests to run, by name."""


class Catch(NamedTuple):
    test: str
    quick: bool
    message: str


def first_failures(trials: Iterable[Trial]) -> list[Catch | None]:
    """For each trial, the first op-level test that finds a wrong value or a stray write. The quick ones go first."""
    session = _Session(iter(trials))
    if pytest.main([*ISOLATED, "-p", "no:terminal", "--capture=no", str(SUITE / "ops")], plugins=[session]) not in (
        0,
        1,
    ):
        raise RuntimeError("the suite could not be run")
    for catch in session.catches:
        if catch and not any(sign in catch.message for sign in _SIGNS):
            raise RuntimeError(f"planting a fault broke {catch.test}:\n{catch.message}")
    return session.catches


class _Session:
    def __init__(self, trials: Iterator[Trial]) -> None:
        self.trials = trials
        self.catches: list[Catch | None] = []
        self._failure = ""

    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        items = sorted(session.items, key=lambda item: bool(item.get_closest_marker("thorough")))
        for trial in self.trials:
            with ga.Device("planted", trial.device):
                catches = (self._run(item) for item in items if trial.wanted(item.nodeid))
                self.catches.append(next(filter(None, catches), None))
            devices.started.pop("planted", None)
        return True

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.failed:
            self._failure = str(report.longrepr)

    def _run(self, item: pytest.Item) -> Catch | None:
        self._failure = ""
        item.user_properties.clear()
        item.ihook.pytest_runtest_protocol(item=item, nextitem=None)
        return Catch(item.nodeid, not item.get_closest_marker("thorough"), self._failure) if self._failure else None
