"""The manual's times are those of the kept results, and a new run takes the place of an old one."""

import json
import runpy
import shutil
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

DOCS = Path(__file__).parents[2] / "docs"
WRITER = DOCS / "write_performance.py"


def test_pages_and_chart_are_up_to_date():
    for path, text in runpy.run_path(str(WRITER))["pages"](DOCS).items():
        assert text == path.read_text(encoding="utf-8"), "run `python docs/write_performance.py`"


def bench(rows, *peers):
    """`rows` has the seconds of each workload, by column."""
    columns = {name: {"description": "", "peer": name in peers} for row in rows.values() for name in row}
    return {
        "command": "garray bench --json run.json",
        "host": "Linux",
        "scale": 1,
        "columns": columns,
        "rows": [
            {"name": name, "group": group, "cells": {c: {"seconds": s} if s else {"error": ""} for c, s in row.items()}}
            for (group, name), row in rows.items()
        ],
    }


def scripts(device, **gains):
    facts = {"kind": "big", "megabytes": {"python": 1, "first": 2, "later": 2}, "difference": None}
    rows = [{"name": name, "seconds": {"python": 8, "first": 8, "later": 8 / x}, **facts} for name, x in gains.items()]
    return {"python": "3.12", "device": device, "scripts": rows}


def loops(problem=None, **times):
    """Each program has its warm seconds under garray, NumPy and perhaps Numba. Every first call takes a second."""
    facts = {"failures": {}, "problem": problem, "same_bits": True, "difference": 0}
    rows = [
        {"name": name, "seconds": {c: {"first": 1, "warm": s} for c, s in zip(("garray", "numpy", "numba"), warm)}}
        for name, warm in times.items()
    ]
    return {"python": "3.12", "numpy": "2", "programs": [row | facts for row in rows]}


@pytest.fixture
def add(tmp_path, monkeypatch):
    """Merge runs into an empty manual, and return its two pages."""
    docs = tmp_path / "docs"
    (docs / "results").mkdir(parents=True)
    pages = [shutil.copy(DOCS / name, docs / name) for name in ("performance.md", "results/README.md")]

    def run(*runs, suites=()):
        files = [tmp_path / f"{number}.json" for number in range(len(runs))]
        for file, results in zip(files, runs):
            file.write_text(json.dumps(results))
        options = ["--title", "a box", "--commit", "abc", "--docs", str(docs), *(f"--suite={s}" for s in suites)]
        monkeypatch.setattr(sys, "argv", ["write", "box", *map(str, files), *options])
        runpy.run_path(str(WRITER), run_name="__main__")
        ElementTree.parse(docs / "performance.svg")
        return [page.read_text() for page in pages]

    return run


def test_run_replaces_only_its_own_workloads_and_devices(add):
    cells = {"garray cuda:0": 1, "garray opencl:0": 2, "cupy": 8}
    add(bench({("fused", "heat"): cells, ("fused", "adam"): cells, ("idioms", "frames"): cells}, "cupy"))
    summary, _ = add(bench({("fused", "heat"): {"garray cuda:0": 1, "cupy": 2}}, "cupy"))
    assert "| chains of operations on large arrays | 4.0 (2.0 to 8.0) | 4.0 (4.0 to 4.0) |" in summary
    assert "| loops as people write them | 8.0 | 4.0 |" in summary


def test_scripts_are_replaced_by_name_and_device(add):
    summary, details = add(scripts(None, a=1, b=2), scripts("cuda", a=4), scripts(None, a=8))
    assert "| none | 1.00 (1.00 to 1.00) | 4.0 (2.0 to 8.0) |" in summary
    assert "| `--device cuda` | 1.00 | 4.0 |" in summary
    assert details.count("| a |") == 2


def test_suites_of_loops_stand_side_by_side_and_are_replaced_by_program(add):
    add(loops(a=(1, 1, 1), b=(2, 1)), loops(a=(1, 1)), suites=["one", "two"])
    summary, details = add(loops(a=(1, 8, 0.25)), suites=["one"])
    assert (
        "| one | NumPy, on 2 | `b` 0.50, `a` 8.0 | 1, 0, 1 | 2.0 (0.50 to 8.0) | 1.00 (1.00 to 1.00) |\n"
        "| one | Numba, on 1 | `a` 0.25 | 0, 0, 1 | 0.25 | 1.00 |\n"
        "| two | NumPy, on 1 | `a` 1.00 | 0, 1, 0 | 1.00 | 1.00 |\n\n"
    ) in summary
    assert "| a | 1,000 | 8,000 | 250 | 1,000 | 1,000 | 1,000 | 8.0 | 0.25 | 0 |" in details
    assert details.count("| a |") == 2


def test_wrong_loop_is_named_and_counts_in_no_mean(add):
    idioms = {("idioms", n): {"garray cpu": 1, "accelerate cpu": s, "numpy": 6} for n, s in {"c": 2, "d": None}.items()}
    runs = loops(a=(1, 2)), bench(idioms, "numpy"), loops("off by 1", b=(1, 50))
    summary, details = add(*runs, suites=["one", "one"])
    assert "| one | NumPy, on 1 | `a` 2.0 | 1, 0, 0 | 2.0 | 1.00 |" in summary
    assert "| the `idioms` workloads, on cpu | NumPy, on 1 | `c` 3.0 | 1, 0, 0 | 3.0 | - |" in summary
    assert "| loops as people write them | 6.0 (6.0 to 6.0) |" in summary
    assert "count in no figure: `b`, `d`." in summary
    assert "| - | - | wrong |" in details


def test_run_of_loops_needs_a_title(add, capsys):
    with pytest.raises(SystemExit):
        add(loops(a=(1, 2)))
    assert "give one --suite" in capsys.readouterr().err


def test_what_is_absent_or_failed_or_new_breaks_nothing(add):
    assert "On a box" not in add()[0]
    summary, details = add(
        bench({("growth", "one_size"): {"garray cpu": 1}}),
        bench({("fused", "heat"): {"garray cpu": None, "numpy": 1}}, "numpy"),
        bench({("novel", "task"): {"garray cpu": 1, "numpy": 3}}, "numpy"),
    )
    assert "| the group `novel` | 3.0 |" in summary
    assert "chains of operations on large arrays |" not in summary.partition("## Where")[0]
    assert "| heat | failed | 1,000 |" in details
