"""What changed between two reports, as after a new driver."""

from __future__ import annotations

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from garray_conformance.report import mark, status
from garray_conformance.results import Summary


def compare(old_path: Path, new_path: Path) -> int:
    """Print the changes. Returns 1 if a test has begun to fail or an op is no longer supported, else 0."""
    try:
        old, new = (json.loads(path.read_text(encoding="utf-8")) for path in (old_path, new_path))
        before, after = _failing(old), _failing(new)
        cells = list(_changed_cells(old, new))
        lines = [*_changed_facts(old, new)]
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise ValueError(f"--compare takes two reports that --report wrote as JSON: {error!r}") from error
    lost = sum(status(is_now) == "not_supported" != status(was) for _, was, is_now in cells)
    lines += [f"{name}: {mark(was)} -> {mark(is_now)}" for name, was, is_now in cells]
    lines += [f"Now fails: {test}" for test in sorted(after - before)]
    gone = "No longer fails" if old["scope"] == new["scope"] else "No longer fails, or did not run"
    lines += [f"{gone}: {test}" for test in sorted(before - after)]
    worse = bool(after - before or lost)
    counts = f"{len(after - before):,} now fail, {len(before - after):,} no longer do, {lost:,} lost their support"
    print("\n".join([*lines, f"{'WORSE' if worse else 'NO WORSE'}: {counts}"]))
    return int(worse)


def _failing(summary: Summary) -> set[str]:
    wrong = {failure["test"] for failure in summary["failures"] if not failure.get("stale")}
    return wrong | {test for entry in summary.get("known_failures", ()) for test in entry["tests"]}


def _changed_facts(old: Summary, new: Summary) -> Iterator[str]:
    before, after = (
        {name: s[name] for name in ("device", "scope", "verdict", "precision")} | s["declares"] | s["versions"]
        for s in (old, new)
    )
    return (f"{name}: {before.get(name)} -> {after.get(name)}" for name in after if before.get(name) != after[name])


def _changed_cells(old: Summary, new: Summary) -> Iterator[tuple[str, dict[str, Any], dict[str, Any]]]:
    for name, row in new["table"].items():
        for column, cell in row.items():
            was = old["table"].get(name, {}).get(column)
            if was and mark(was) != mark(cell):
                yield f"{name}, {column}", was, cell
