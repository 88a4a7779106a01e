"""A pytest plugin that gathers outcomes by op and dtype."""

from __future__ import annotations

import dataclasses
import platform
import re
import shlex
from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

import pytest

import garray as ga
from garray.backend import DTYPES, SCALAR_OPS, settings

Summary = dict[str, Any]
"""What `--report` writes as JSON."""

OTHER = "other"
COLUMNS = (*(dtype.name for dtype in DTYPES), OTHER)
_OTHER_OPS = re.compile(r"sum|prod|(arg)?(min|max|sort)|write|matmul|(to|scan)_\w+")
_UNSUPPORTED = "not supported: "


@dataclass
class _Outcome:
    status: str = "passed"
    text: str = ""
    ulp: float | None = None


def place_of(test: str) -> tuple[str, str]:
    """A test's row and column. They come from its name, which is all that is known of one that crashed.

    `ops/test_fold.py::test_fold[sum-int8-rows]` is in row `fold sum` and column `int8`.
    """
    path, _, name = test.partition("::")
    row = re.sub(r"^ops/|test_|\.py$", "", path).replace("/", " ")
    words = name.partition("[")[2].removesuffix("]").split("-")
    column = next((word for word in words if word in COLUMNS), OTHER)
    if path.startswith("ops/") and (words[0] in SCALAR_OPS or _OTHER_OPS.fullmatch(words[0])):
        row += " " + re.sub("^(to|scan)_", r"\1 ", words[0])
    return row, column


class Results:
    def __init__(self, command: str) -> None:
        self._command = command
        self._outcomes: dict[str, _Outcome] = {}

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        outcome = self._outcomes.setdefault(report.nodeid, _Outcome())
        errors = [value for name, value in report.user_properties if name == "ulp" and isinstance(value, float)]
        outcome.ulp = max(errors, default=outcome.ulp)
        if report.skipped:
            reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else "it is expected to fail"
            if _UNSUPPORTED in reason:
                outcome.status, outcome.text = "not_supported", reason.partition(_UNSUPPORTED)[2]
            else:
                report.outcome = "failed"
                report.longrepr = f"The suite may skip only what the device declares that it lacks. {reason}"
        if report.failed:
            outcome.status, outcome.text = "failed", report.longreprtext
            report.sections.append(("to repeat", self._repeat(report.nodeid)))

    @pytest.hookimpl(optionalhook=True)
    def pytest_handlecrashitem(self, report: pytest.TestReport) -> None:
        report.longrepr = "The process crashed, or was ended because it hung. Its last traceback is above."

    def _repeat(self, test: str) -> str:
        return f"{self._command} -j 1 {shlex.quote(test)}"

    def summary(self, device: ga.Device, scope: str, finished: bool) -> Summary:
        outcomes = self._outcomes
        cells: dict[tuple[str, str], list[_Outcome]] = {}
        for test, outcome in outcomes.items():
            cells.setdefault(place_of(test), []).append(outcome)
        table: dict[str, dict[str, Any]] = {}
        for (row, column), group in sorted(cells.items()):
            worst = max((outcome.ulp for outcome in group if outcome.ulp is not None), default=None)
            table.setdefault(row, {})[column] = {**_count(group), "worst_ulp": worst}
        counts = _count(list(outcomes.values()))
        return {
            "verdict": "failed" if counts["failed"] else "passed" if finished and counts["passed"] else "incomplete",
            "scope": scope or "the whole suite",
            "date": datetime.now(UTC).isoformat(timespec="seconds"),
            "device": str(device),
            "declares": {
                **dataclasses.asdict(device.info),
                "dtypes": [dtype.name for dtype in DTYPES if dtype in device.info.dtypes],
            },
            "precision": settings().precision,
            "versions": {
                **{name: version(name) for name in ("garray", "numpy", "pytest")},
                "python": platform.python_version(),
                "platform": platform.platform(),
            },
            "counts": counts,
            "table": table,
            "not_supported": dict(Counter(o.text for o in outcomes.values() if o.status == "not_supported")),
            "failures": [
                {"test": test, "repeat": self._repeat(test), "message": outcome.text}
                for test, outcome in sorted(outcomes.items())
                if outcome.status == "failed"
            ],
        }


def _count(outcomes: list[_Outcome]) -> dict[str, int]:
    return {kind: sum(o.status == kind for o in outcomes) for kind in ("passed", "failed", "not_supported")}
