"""A run's summary as text, JSON or a page."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from html import escape
from typing import Any

from garray_conformance.results import COLUMNS, Summary

_LEGEND = (
    "ok: passed; a number: passed, with this worst error in ULP (for sums, in eps * sum|x|); "
    "FAIL: failed; known: a known failure; -: not supported; *: in part not supported"
)
_MOST_LISTED = 20
_STYLE = """
body { font: 15px system-ui, sans-serif; margin: 2em; color: #1b1b1b; background: #fff }
table { border-collapse: collapse; margin: 1em 0 }
th, td { padding: .15em .6em; border-bottom: 1px solid #ddd; text-align: left }
thead th { position: sticky; top: 0; background: #fff }
pre { overflow-x: auto; background: #f5f5f5; padding: 1em }
.passed { background: #dff3df } .failed { background: #f8cccc } .known { background: #fbeec1 }
.not_supported, .incomplete { background: #eee }
"""


def status(cell: dict[str, Any]) -> str:
    return next(kind for kind in ("failed", "known", "passed", "not_supported") if cell.get(kind))


def mark(cell: dict[str, Any] | None) -> str:
    if cell is None:
        return ""
    if status(cell) != "passed":
        return {"failed": "FAIL", "known": "known", "not_supported": "-"}[status(cell)]
    return (f"{cell['worst_ulp']:.1f}" if cell["worst_ulp"] else "ok") + "*" * bool(cell["not_supported"])


def _columns(summary: Summary) -> list[str]:
    return [column for column in COLUMNS if any(column in row for row in summary["table"].values())]


def _verdict(summary: Summary) -> str:
    counts = ", ".join(
        f"{n:,} {kind.replace('_', ' ')}" for kind, n in summary["counts"].items() if n or kind != "known"
    )
    return f"{summary['verdict'].upper()}: {summary['device']}, {summary['scope']}: {counts}"


def _remarks(summary: Summary) -> list[str]:
    known = [
        f"Known ({len(entry['tests']):,}): {entry['test']}: {entry['reason']}" for entry in summary["known_failures"]
    ]
    return [*(f"Not supported ({n:,}): {reason}" for reason, n in sorted(summary["not_supported"].items())), *known]


def as_text(summary: Summary) -> str:
    columns, width = _columns(summary), max(map(len, summary["table"]), default=0)
    grid = [["", *(re.sub(r"^([a-z])[a-z]+(?=\d)", r"\1", column) for column in columns)]]
    grid += [[name, *(mark(row.get(column)) for column in columns)] for name, row in summary["table"].items()]
    lines = [f"{name:{width}}{''.join(f'{text:>6}' for text in marks)}".rstrip() for name, *marks in grid]
    lines += [_LEGEND, ""] if columns else []
    lines += _remarks(summary)
    for failure in summary["failures"][:_MOST_LISTED]:
        lines += [f"Failed: {failure['test']}", *(f"    {line[:200]}" for line in failure["message"].splitlines()[:1])]
    if len(summary["failures"]) > _MOST_LISTED:
        lines.append(f"and {len(summary['failures']) - _MOST_LISTED:,} more")
    hardware = "; ".join(filter(None, (summary["declares"]["name"], summary["declares"]["driver"])))
    return "\n".join([*lines, f"{hardware}; precision {summary['precision']}", _verdict(summary)])


def as_json(summary: Summary) -> str:
    return json.dumps(summary, indent=2) + "\n"


def _tag(name: str, text: object, kind: str = "") -> str:
    """Every piece of text goes through here, because names and messages come from a driver."""
    opening = f'{name} class="{kind}"' if kind else name
    return f"<{opening}>{escape(str(text))}</{name}>"


def as_html(summary: Summary) -> str:
    columns = _columns(summary)
    facts = {name: summary[name] for name in ("date", "precision")} | summary["declares"] | summary["versions"]
    facts["dtypes"] = ", ".join(facts["dtypes"])
    parts = [
        '<!DOCTYPE html><html lang="en"><meta charset="utf-8">',
        _tag("title", f"garray conformance: {summary['device']}"),
        f"<style>{_STYLE}</style>",
        _tag("h1", _verdict(summary), summary["verdict"]),
        "<table>",
        *(f"<tr>{_tag('th', name.replace('_', ' '))}{_tag('td', value)}</tr>" for name, value in facts.items()),
        "</table>",
        *(_tag("p", remark) for remark in _remarks(summary)),
        _tag("p", _LEGEND),
        f"<table><thead><tr>{''.join(_tag('th', column) for column in ['', *columns])}</tr></thead>",
    ]
    for name, row in summary["table"].items():
        cells = (_tag("td", mark(cell), status(cell) if cell else "") for cell in map(row.get, columns))
        parts.append(f"<tr>{_tag('th', name)}{''.join(cells)}</tr>")
    parts.append("</table>")
    for failure in summary["failures"]:
        text = f"{failure['repeat']}\n\n{failure['message']}"
        parts.append(f"<details>{_tag('summary', failure['test'])}{_tag('pre', text)}</details>")
    return "\n".join([*parts, "</html>\n"])


WRITERS: dict[str, Callable[[Summary], str]] = {".json": as_json, ".html": as_html}
