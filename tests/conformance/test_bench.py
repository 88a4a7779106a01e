"""`garray bench` measures, notices wrong results, survives a peer's failure, and feeds the manual."""

import itertools
import json
import runpy
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from statistics import geometric_mean
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pytest

from garray._command import main
from garray_conformance.bench import libraries, race, report, worker
from garray_conformance.bench.catalogue import CATALOGUE
from garray_conformance.bench.reference import disagreement, prepare

DOCS = Path(__file__).parents[2] / "docs"
SMALL = ["--scale", "1/512", "--device", "numpy"]

FAKE_JAX = """
import os, types
import numpy as np

__version__ = "0"
config = types.SimpleNamespace(update=lambda *_: None)
numpy = types.SimpleNamespace(
    sum=lambda a, axis=None: os._exit(7) if axis is None else a.sum(axis) + axis,
    argmax=lambda a: 1 / 0,
    cumsum=lambda a: __import__("time").sleep(600),
)
devices = lambda kind: [kind]
device_put = lambda host, device: host
jit = block_until_ready = lambda x: x
"""


def published(results, monkeypatch):
    """The summary, the long tables and the chart of a manual that has only these results."""
    docs, names = results.with_name("docs"), ("performance.md", "results/README.md", "performance.svg")
    (docs / "results").mkdir(parents=True)
    files = [shutil.copy(DOCS / name, docs / name) for name in names]
    monkeypatch.setattr(sys, "argv", ["write", "box", str(results), "--title=a box", "--commit=abc", f"--docs={docs}"])
    runpy.run_path(str(DOCS / "write_performance.py"), run_name="__main__")
    return [file.read_text() for file in files]


def test_results_reach_the_terminal_the_file_and_the_manual(tmp_path, capsys, monkeypatch):
    path = tmp_path / "results.json"
    assert main(["bench", "softmax", "adam", *SMALL, "--peers", "numpy", "--json", str(path)]) == 0
    results = json.loads(path.read_text())
    ours, numpy = ([row["cells"][column] for row in results["rows"]] for column in ("garray numpy", "numpy"))
    assert [row["name"] for row in results["rows"]] == ["softmax", "adam"]
    assert [(cell["launches"], cell["peak_bytes"]) for cell in ours] == [(1, 32 * 4096 * 4), (1, 0)]
    mean = geometric_mean([theirs["seconds"] / cell["seconds"] for cell, theirs in zip(ours, numpy)])
    assert f"{mean:.2f}x numpy" in capsys.readouterr().out

    _, details, chart = published(path, monkeypatch)
    assert f"| adam | {report.cell_text(ours[1])} | " in details
    assert "chains of operations on large arrays, numpy against NumPy" in ElementTree.fromstring(chart).itertext()


def test_peer_that_crashes_raises_or_is_wrong_loses_only_that_cell(tmp_path, monkeypatch):
    (tmp_path / "jax.py").write_text(FAKE_JAX)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    path = tmp_path / "results.json"
    assert main(["bench", "sum_*", "argmax_all", *SMALL, "--peers", "jax.jit", "--json", str(path)]) == 0
    results = json.loads(path.read_text())
    crashed, wrong, right, raised = (row["cells"]["jax.jit"] for row in results["rows"])
    assert "status 7" in crashed["error"]
    assert "differ from NumPy's" in wrong["wrong"]
    assert "ZeroDivisionError" in raised["error"]
    only_ratio = right["seconds"] / results["rows"][2]["cells"]["garray numpy"]["seconds"]
    assert results["means"]["single"]["garray numpy"]["jax.jit"] == pytest.approx(only_ratio)


def test_peer_that_hangs_is_given_up(tmp_path, monkeypatch, capsys):
    (tmp_path / "jax.py").write_text(FAKE_JAX)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    main(["bench", "cumsum", *SMALL, "--peers", "jax.jit", "--timeout", "2"])
    assert "cumsum, jax.jit: it took more than 2 s" in capsys.readouterr().out


def test_failure_of_garray_is_the_exit_status(monkeypatch, capsys):
    monkeypatch.setenv("GARRAY_MEMORY_LIMIT", "1kB")
    assert main(["bench", "add", *SMALL, "--peers"]) == 1
    assert "add, garray numpy: MemoryError" in capsys.readouterr().out


@pytest.mark.parametrize("stalled_call", range(10))
def test_one_stall_does_not_change_the_time_of_a_call(stalled_call, monkeypatch):
    each, wait, stall = 1e-4, 2e-4, 0.5
    ticks = []
    monkeypatch.setattr(worker, "time", SimpleNamespace(perf_counter=lambda: sum(ticks)))
    library, calls = SimpleNamespace(wait=lambda results: ticks.append(wait), warm_up_seconds=0), itertools.count()
    measured = worker._seconds_per_call(library, lambda: ticks.append(stall if next(calls) == stalled_call else each))
    assert measured == pytest.approx(each, rel=0.05)


def test_first_calls_are_set_beside_later_ones_and_the_peers():
    def row(ours, theirs):
        cells = {"garray": {"seconds": 0.1, "first_call": ours}, "cupy": {"seconds": 1, "first_call": theirs}}
        return {"group": "idioms", "cells": cells}

    results = {"columns": {"garray": {"peer": False}, "cupy": {"peer": True}}, "rows": [row(0.5, 4), row(1.1, 0.55)]}
    (line,) = report.first_calls(results)
    assert "0.70 s more" in line
    assert "2.00x as fast as those of cupy" in line


def test_sweep_runs_only_when_named_and_lists_its_cliffs():
    assert not [name for name in race._choose([], []) if CATALOGUE[name].group == "sweep"]
    assert race._choose(["*.median"], []) == ["1e3.median", "1e7.median"]
    rows = [
        {"name": name, "group": "sweep", "cells": {"ours": ours, "theirs": {"seconds": 1, "peak_bytes": 10**6}}}
        for name, ours in {"a": {"seconds": 3, "peak_bytes": 0}, "b": {"seconds": 1, "peak_bytes": 3 * 10**6}}.items()
    ]
    slower, larger = report.cliffs({"columns": {"ours": {"peer": False}, "theirs": {"peer": True}}, "rows": rows})
    assert slower.endswith("time: a (3.0x)")
    assert larger.endswith("peer: b (2.0 MB)")


def test_sweep_is_checked_apart_from_its_timing_and_summed_up_in_the_manual(tmp_path, monkeypatch, capsys):
    path = tmp_path / "results.json"
    assert main(["bench", "1e3.nanm*", *SMALL, "--peers", "numpy", "--json", str(path)]) == 0
    cells = [row["cells"]["garray numpy"] for row in json.loads(path.read_text())["rows"]]
    assert all(cell["launches"] and cell["seconds"] and "first_call" not in cell for cell in cells)
    assert "x on 3 rows of 1e3" in capsys.readouterr().out
    summary, details, _ = published(path, monkeypatch)
    assert "| single calls on a thousand elements |" in summary
    assert ["| 1e3.nanmax" in page for page in (summary, details)] == [False, True]


def test_idiom_under_the_decorator_has_a_column_and_reaches_the_manual(tmp_path, monkeypatch):
    monkeypatch.setitem(CATALOGUE, "decoding", replace(CATALOGUE["decoding"], turns=1))
    path = tmp_path / "results.json"
    assert main(["bench", "decoding", "add", *SMALL, "--accelerate", "--peers", "numpy", "--json", str(path)]) == 0
    results = json.loads(path.read_text())
    cells = {row["name"]: row["cells"] for row in results["rows"]}
    assert "accelerate numpy" not in cells["add"]
    ratio = cells["decoding"]["numpy"]["seconds"] / cells["decoding"]["accelerate numpy"]["seconds"]
    assert results["means"]["idioms"]["accelerate numpy"]["numpy"] == pytest.approx(ratio)
    summary, details, _ = published(path, monkeypatch)
    assert "| the `idioms` workloads, on numpy | NumPy, on 1 |" in summary
    assert "| idioms | garray numpy | accelerate numpy | numpy |" in details


def test_accelerator_takes_the_idioms_for_a_users_code():
    program = """if True:
        import numpy as np
        from garray_conformance.bench import idioms, libraries
        from garray_run._functions import functions
        call = libraries.Accelerated("numpy").program(idioms.IDIOMS["elimination"])
        assert np.array_equal(call(np.eye(3) + 1), idioms.elimination(np, np.eye(3) + 1))
        assert functions.guarded_form(call.func.__wrapped__).code
    """
    subprocess.run([sys.executable, "-c", program], check=True)


def test_result_that_goes_wrong_only_when_warm_is_noticed(tmp_path, monkeypatch):
    library, calls = libraries.Accelerated("numpy"), itertools.count()
    monkeypatch.setattr(library, "program", lambda workload: lambda a, b: (a + b + (next(calls) > 0),))
    (case,) = prepare(["add"], 1 / 512, tmp_path)
    assert "differ from NumPy's" in worker.measure(library, case, checks=True, times=True)["wrong"]


def test_unknown_workload_lists_the_known_ones(capsys):
    assert main(["bench", "softmux"]) == 2
    assert "softmax" in capsys.readouterr().err


@pytest.mark.parametrize("bad", [np.nan, np.inf, 1.001])
def test_one_bad_element_in_a_million_is_noticed(bad):
    expected = np.ones(10**6, np.float32)
    actual = expected.copy()
    actual[-1] = bad
    assert disagreement(CATALOGUE["add"], (actual,), (expected,)).startswith("1 of the 1,000,000")
    assert "float64" in disagreement(CATALOGUE["add"], (expected.astype(float),), (expected,))


def test_loading_the_plugin_loads_no_more_of_the_benchmark():
    program = "import sys, garray_conformance.bench; print(*(name for name in sys.modules if '.bench.' in name))"
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, check=True).stdout.split() == []
