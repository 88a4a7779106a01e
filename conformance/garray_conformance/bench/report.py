"""The results as text, and the figures that sum them up."""

from __future__ import annotations

import operator
from statistics import geometric_mean, median
from typing import Any

Results = dict[str, Any]
"""What `--json` writes. Times are in seconds, and bandwidth is in bytes a second."""

ONE_THREAD = "one thread"
"""The column for `cpu` with `GARRAY_NUM_THREADS=1`."""

_CLIFF = 1.5
_NOTICEABLE_BYTES = 10**5
_NAME_WIDTH = 22
_DETAILS = ("vs best", "launches", "first s", "peak MB", "of copy")


def seconds(row: dict[str, Any], column: str) -> float | None:
    """The time of a call, if it ran and gave NumPy's results."""
    cell = row["cells"].get(column, {})
    return None if "wrong" in cell else cell.get("seconds")


def split_columns(results: Results) -> tuple[list[str], list[str]]:
    """The names of garray's columns, and of the peers'."""
    columns = results["columns"]
    return [name for name in columns if not columns[name]["peer"]], [name for name in columns if columns[name]["peer"]]


def speedup(row: dict[str, Any], column: str, rivals: list[str]) -> float | None:
    """How many times as fast the column is as the best of the rivals."""
    ours, theirs = seconds(row, column), [time for rival in rivals if (time := seconds(row, rival))]
    return min(theirs) / ours if ours and theirs else None


def means(results: Results) -> dict[str, dict[str, dict[str, float]]]:
    """By group and column of garray's: the geometric mean speed-up over each rival, on the rows that both ran."""
    ours, peers = split_columns(results)
    rivals = {name: [name] for name in peers} | {"best peer": peers, ours[0]: ours[:1]}
    found: dict[str, dict[str, dict[str, float]]] = {}
    for group in dict.fromkeys(row["group"] for row in results["rows"] if row["group"] not in ("host", "growth")):
        rows = [row for row in results["rows"] if row["group"] == group]
        for column in ours:
            for label, names in rivals.items():
                ratios = [ratio for row in rows if (ratio := speedup(row, column, names))]
                if ratios and label != column:
                    found.setdefault(group, {}).setdefault(column, {})[label] = geometric_mean(ratios)
    return found


def growth(results: Results) -> dict[str, dict[str, float]]:
    """By column: what ten times the elements, or the steps, multiplies the time by."""
    rows = {row["name"]: row for row in results["rows"]}
    found: dict[str, dict[str, float]] = {}
    for column in results["columns"]:
        for what in ("elements", "steps"):
            once, tenfold = (seconds(rows.get(f"{what}_{n}x", {"cells": {}}), column) for n in (1, 10))
            if once and tenfold:
                found.setdefault(column, {})[what] = tenfold / once
    return found


def first_calls(results: Results, group: str = "idioms") -> list[str]:
    """How each of garray's columns does on a group's first calls, beside its own later ones and each peer's first."""
    ours, peers = split_columns(results)
    lines = []
    for column in ours:
        rows = [row for row in results["rows"] if row["group"] == group and seconds(row, column)]
        if not rows:
            continue
        first = {name: [row["cells"].get(name, {}).get("first_call") for row in rows] for name in (column, *peers)}
        extra = median(once - row["cells"][column]["seconds"] for once, row in zip(first[column], rows))
        facts = [f"take a median of {extra:.2f} s more than later ones"] + [
            f"are {geometric_mean(map(operator.truediv, first[peer], first[column])):.2f}x as fast as those of {peer}"
            for peer in peers
            if all(first[peer])
        ]
        lines.append(f"{group}, {column}: first calls {', and '.join(facts)}.")
    return lines


def heading(results: Results) -> str:
    first = next(iter(results["columns"]))
    return (
        f"\n{results['host']}. A copy moves {results['copy_bandwidth'] / 1e9:,.1f} GB/s.\n"
        f"Milliseconds a call; ! marks results that differ from NumPy's. The last five columns are for {first}.\n\n"
        + _line(results, "", [*results["columns"], *_DETAILS])
    )


def last_row(results: Results) -> str:
    *earlier, row = results["rows"]
    ours, peers = split_columns(results)
    cell = row["cells"][ours[0]]
    texts = [cell_text(row["cells"].get(column, {})) for column in results["columns"]]
    if "seconds" in cell:
        ratio, bandwidth = speedup(row, ours[0], peers), results["copy_bandwidth"]
        texts += [
            f"{ratio:.2f}x" if ratio else "",
            f"{cell['launches']:,}",
            f"{cell['first_call']:.2f}" if "first_call" in cell else "",
            f"{cell['peak_bytes'] / 1e6:,.1f}",
            f"{row['bytes'] / cell['seconds'] / bandwidth:.0%}" if bandwidth and row["group"] != "host" else "",
        ]
    title = "" if earlier and earlier[-1]["group"] == row["group"] else f"{row['group']}\n"
    return title + _line(results, f"  {row['name']}", texts)


def cell_text(cell: dict[str, Any]) -> str:
    if "seconds" not in cell:
        return "failed" if "error" in cell else "-"
    milliseconds = cell["seconds"] * 1e3
    return (f"{milliseconds:,.0f}" if milliseconds >= 99.95 else f"{milliseconds:#.3g}") + "!" * ("wrong" in cell)


def costs_on_cpu(results: Results) -> list[str]:
    """For each `fused` workload on `cpu`: what a first call adds, what threads gain, and memory beside NumPy's."""
    lines = []
    for row in results["rows"]:
        if row["group"] != "fused" or not seconds(row, "garray cpu"):
            continue
        cell = row["cells"]["garray cpu"]
        facts = [f"the first call takes {cell['first_call'] - cell['seconds']:.2f} s more"]
        if gain := speedup(row, "garray cpu", [ONE_THREAD]):
            facts.append(f"{gain:.2f}x one thread")
        if numpy_peak := row["cells"].get("numpy", {}).get("peak_bytes"):
            facts.append(f"peak {cell['peak_bytes'] / 1e6:,.1f} MB to NumPy's {numpy_peak / 1e6:,.1f}")
        lines.append(f"{row['name']}, garray cpu: {'; '.join(facts)}.")
    return lines


def costs_of_gradients(results: Results) -> list[str]:
    """For each gradient: its time over that of the value alone, and its memory beside PyTorch's."""
    lines = []
    for row in results["rows"]:
        for column, cell in row["cells"].items():
            if "forward_seconds" in cell:
                facts = [f"{cell['seconds'] / cell['forward_seconds']:.1f}x its forward pass"]
                if theirs := row["cells"].get("torch", {}).get("peak_bytes"):
                    facts.append(f"peak {cell['peak_bytes'] / 1e6:,.1f} MB to PyTorch's {theirs / 1e6:,.1f}")
                lines.append(f"{row['name']}, {column}: {'; '.join(facts)}.")
    return lines


def sweep_means(results: Results) -> list[str]:
    """For each of garray's columns: how the sweep's rows of each size compare with the best peer."""
    ours, peers = split_columns(results)
    lines = []
    for column in ours:
        sizes: dict[str, list[float]] = {}
        for row in results["rows"]:
            if row["group"] == "sweep" and (ratio := speedup(row, column, peers)):
                sizes.setdefault(row["name"].partition(".")[0], []).append(ratio)
        facts = [f"{geometric_mean(ratios):.2f}x on {len(ratios)} rows of {size}" for size, ratios in sizes.items()]
        lines += [f"sweep, {column}, times as fast as the best peer: {'; '.join(facts)}."] if facts else []
    return lines


def cliffs(results: Results) -> list[str]:
    """The rows of the sweep on which the first column takes much more time than a peer, or more memory."""
    (column, *_), peers = split_columns(results)
    slower, larger = {}, {}
    for row in results["rows"]:
        if row["group"] != "sweep" or not (ratio := speedup(row, column, peers)):
            continue
        if ratio < 1 / _CLIFF:
            slower[row["name"]] = 1 / ratio
        peaks = [peak for peer in peers if (peak := row["cells"].get(peer, {}).get("peak_bytes")) is not None]
        if peaks and (excess := row["cells"][column]["peak_bytes"] - min(peaks)) > _NOTICEABLE_BYTES:
            larger[row["name"]] = excess / 1e6
    lists = {f"takes over {_CLIFF}x a peer's time": (slower, "x"), "needs more memory than a peer": (larger, " MB")}
    return [
        f"{column} {what}: "
        + ", ".join(f"{name} ({rows[name]:.1f}{unit})" for name in sorted(rows, key=rows.__getitem__, reverse=True))
        for what, (rows, unit) in lists.items()
        if rows
    ]


def summary(results: Results) -> str:
    lines = ["", "Times as fast (geometric means):"] if results["means"] else []
    for group, columns in results["means"].items():
        for column, ratios in columns.items():
            lines.append(f"  {group:10}{column:17}" + ", ".join(f"{x:.2f}x {name}" for name, x in ratios.items()))
    lines += first_calls(results)
    for column, ratios in results["growth"].items():
        lines += [f"{column}: ten times the {what} takes {x:.1f} times as long." for what, x in ratios.items()]
    lines += costs_on_cpu(results) + costs_of_gradients(results) + sweep_means(results) + cliffs(results)
    for row in results["rows"]:
        for column, cell in row["cells"].items():
            notes = [cell[kind][:500] for kind in ("error", "wrong", "skipped") if kind in cell]
            notes += [f"{cell['host_fallbacks']} operations ran on the host"] if cell.get("host_fallbacks") else []
            lines += [f"{row['name']}, {column}: {note}" for note in notes]
    return "\n".join(lines)


def _line(results: Results, name: str, texts: list[str]) -> str:
    widths = [max(len(title), 7) + 2 for title in (*results["columns"], *_DETAILS)]
    return f"{name:{_NAME_WIDTH + 2}}" + "".join(text.rjust(width) for text, width in zip(texts, widths))
