"""The benchmark of single functions measures each contender, and notices wrong results."""

import json

import numpy as np
import pytest

from garray_conformance.bench import loops

PROGRAM = """\
#setup: import numpy as np; a = np.arange(1.0, 9.0)
#run: running(a, scale=0.5)
import numpy as np

def running(a, scale):
    assert a[-1] == 8, "the arguments are not fresh"
    for i in range(1, len(a)):
        a[i] += scale * a[i - 1] + np.random.rand()
    return a[-1], len(a)
"""


def test_program_that_writes_and_draws_is_measured_though_numba_refuses_it(tmp_path, monkeypatch, capsys):
    (tmp_path / "running.py").write_text(PROGRAM)
    (tmp_path / "numba.py").write_text("def njit(function):\n    raise TypeError('does not compile')\n")
    monkeypatch.chdir(tmp_path)  # where the workers find this Numba first
    assert loops.main([str(tmp_path), "--warm-up", "0.01", "--json", "figures.json"]) == 0
    (row,) = json.loads((tmp_path / "figures.json").read_text())["programs"]
    assert (row["name"], row["writes"], row["same_bits"]) == ("running", True, True)
    assert list(row["seconds"]) == ["numpy", "garray"]
    assert row["failures"] == {"numba": "TypeError: does not compile"}
    assert "garray over numpy, geometric mean of 1" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("found", "is_right"),
    [
        ((np.array([1 + 1e-15, np.nan]), 3), True),
        ((np.array([1.001, np.nan]), 3), False),
        ((np.array([1.0, 2.0]), 3), False),
        ((np.array([1, np.nan], np.float32), 3), False),
        ((np.array([[1, np.nan]]), 3), False),
        ((np.array([1, np.nan]), np.int64(3)), False),
        ((np.array([1, np.nan]), 4), False),
        ((np.array([1, np.nan]),), False),
    ],
)
def test_only_rounding_may_differ(found, is_right):
    comparison = loops.compared((np.array([1, np.nan]), 3), found)
    assert (comparison.problem is None, comparison.same_bits) == (is_right, False)
