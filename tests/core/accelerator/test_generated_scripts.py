"""Generated scripts print the same under the forced accelerator as under Python, and the engine does their work."""

import os
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

GENERATOR = str(Path(__file__).with_name("script_generator.py"))
DEVICES = os.environ.get("GARRAY_TEST_DEVICES", "numpy,cpu,opencl").split(",")
script_of = runpy.run_path(str(Path(__file__).with_name("script_writer.py")))["script_of"]

NEVER_SETTLING = f"""
import runpy
from garray_run import _regions
_regions.interrupt = lambda thread: None
runpy.run_path({GENERATOR!r}, run_name="__main__")
"""


def totals_of(*arguments, **environment):
    done = subprocess.run([sys.executable, *arguments], env=os.environ | environment, capture_output=True, text=True)
    assert "scripts=" in done.stdout, done.stderr
    totals = {name: float(n) for name, n in (part.split("=") for part in done.stdout.splitlines()[-1].split())}
    assert done.returncode == (totals["differing"] > 0), done.stderr
    return totals, done.stdout


@pytest.mark.parametrize("name", DEVICES)
def test_scripts_print_as_under_python_and_the_engine_does_their_work(name):
    first, last = (0, 36) if name == "numpy" else (50, 52)
    totals, output = totals_of(GENERATOR, str(first), str(last), GARRAY_BACKEND=name)
    assert totals["differing"] == 0, output
    assert totals["scripts"] == last - first
    assert totals["idle"] <= totals["scripts"] // 20
    assert totals["launches"] >= 20 * totals["scripts"]
    assert totals["mean_share"] >= 0.6
    assert totals["replaying"] >= totals["scripts"] // 4


def test_several_processes_share_the_seeds():
    totals, output = totals_of(GENERATOR, "60", "68", "--jobs", "2", GARRAY_BACKEND="numpy")
    assert (totals["scripts"], totals["differing"], totals["idle"]) == (8, 0, 0), output


def test_scripts_differ_if_foreign_code_does_not_wait_for_the_engine():
    arguments = "-c", NEVER_SETTLING, "0", "6", "--shrink", "0"
    totals, output = totals_of(*arguments, GARRAY_BACKEND="numpy", GARRAY_COMPILED="0")
    assert totals["differing"] >= 3
    assert "\n-" in output.replace("\n--- python", "")  # a line that Python printed is missing


def test_a_seed_always_gives_the_same_script():
    assert script_of(7) == script_of(7) != script_of(8)
