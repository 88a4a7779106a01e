"""The programs in docs/examples work on each device, and from an installed package."""

import dataclasses
import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "docs" / "examples"
WORKED_EXAMPLE = "worked example: E 651409.903, N 313177.270"


@pytest.fixture
def example(monkeypatch, capsys):
    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *arguments])
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return capsys.readouterr().out

    return run


def test_national_grid_is_one_kernel_and_right_to_the_millimetre(device, example):
    output = example("national_grid.py", "--points", "10000", "--device", str(device))
    assert "kernels: 1;" in output
    assert WORKED_EXAMPLE in output


def test_national_grid_says_when_a_device_has_no_float64(simulation, example, monkeypatch):
    lacking = dataclasses.replace(simulation.info, dtypes=simulation.info.dtypes - {np.dtype(np.float64)})
    monkeypatch.setattr(simulation._implementation, "info", lacking)
    assert "it has no float64" in example("national_grid.py", "--points", "10", "--device", "numpy")


def test_boltzmann_machine_learns_the_digits(device, example):
    from sklearn.datasets import load_digits

    output = example("rbm.py", "--epochs", "5")
    errors = [float(error) for error in re.findall(r"error (\S+)", output)]
    assert str(device) in output
    assert len(errors) == 6
    assert errors[-1] < errors[1] < errors[0]
    assert errors[-1] < (load_digits().data / 16).var(axis=0).mean() / 2, "it should beat guessing the mean digit"


def figures(pattern, output):
    return [float(figure) for figure in re.findall(pattern, output)]


def test_mandelbrot_set_has_its_known_area(device, example, tmp_path):
    output = example("mandelbrot.py", "--size=40", "--limit=100", f"--picture={tmp_path / 'set.png'}")
    assert figures(r"area is about (\S+)", output) == [pytest.approx(1.507, rel=0.1)]
    assert (tmp_path / "set.png").read_bytes().startswith(b"\x89PNG")


def test_map_of_colours_grows_smooth_in_the_same_way_with_arrays_and_with_a_kernel(device, example, tmp_path):
    output = example("colour_map.py", "--size=8", "--steps=60", f"--picture={tmp_path / 'map.png'}")
    before, with_arrays, with_kernel = figures(r"roughness ([\d.]+)", output)
    assert max(with_arrays, with_kernel) < before / 3
    assert figures(r"between the two: (\S+)", output)[0] < 1e-5
    assert (tmp_path / "map.png").read_bytes().startswith(b"\x89PNG")


def test_gradients_of_the_svm_and_the_embedding_match_those_written_by_hand(device, example):
    output = example("svm_and_embedding.py", "--sentences=40", "--vocabulary=30")
    assert f"float64 on {device}" in output
    assert figures(r"relative error (\S+)", output) == [pytest.approx(0, abs=1e-7)] * 2


def test_wave_speed_is_nearer_the_truth_for_a_few_steps_down_the_gradient(simulation, example, tmp_path):
    output = example("wave_speed.py", "--size=14", "--iterations=4", f"--picture={tmp_path / 'speed.png'}")
    (guessed, recovered), errors = figures(r"misfit ([^,]+)", output), figures(r"speed (\S+)", output)
    assert recovered < guessed / 3
    assert errors[1] < errors[0]
    assert (tmp_path / "speed.png").read_bytes().startswith(b"\x89PNG")


def test_small_forest_is_about_as_accurate_as_scikit_learns(device, example):
    output = example("random_forest.py", "--samples=500", "--trees=20", "--depths=3")
    ours, theirs = figures(r"([\d.]+)% right", output)
    assert ours > theirs - 4 > 65, "4 points is twice the standard error of 500 samples"


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A new git repository of the working tree's files."""
    copy = tmp_path_factory.mktemp("repository")
    for name in ("core", "backends", "conformance"):
        shutil.copytree(ROOT / name, copy / name)
    for name in ("pyproject.toml", "hatch_build.py", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, copy)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "Copy"]):
        subprocess.run([*git, *command], cwd=copy, check=True)
    return copy


@pytest.fixture(scope="module", params=["wheel", "git"])
def site(request, repository, tmp_path_factory):
    """A folder into which pip has installed garray: a wheel built where no compiler works, or a clone not compiled."""
    without = os.environ | ({"CC": "false"} if request.param == "wheel" else {"GARRAY_COMPILED": "0"})
    tmp_path = tmp_path_factory.mktemp(request.param)
    pip, site = [sys.executable, "-m", "pip", "-q"], tmp_path / "site"
    offline = ["--no-deps", "--no-index", "--no-build-isolation", "--no-cache-dir"]
    requirement = f"git+{repository.as_uri()}"
    if request.param == "wheel":
        subprocess.run([*pip, "wheel", *offline, "-w", tmp_path, repository], check=True, env=without)
        (requirement,) = tmp_path.glob("*.whl")
    subprocess.run([*pip, "install", *offline, "--no-compile", "--target", site, requirement], check=True, env=without)
    return site


def test_example_runs_from_an_installation_outside_the_checkout(device, site, tmp_path):
    program = f"""
import runpy, sys
runpy.run_path({str(shutil.copy(EXAMPLES / "national_grid.py", tmp_path))!r}, run_name="__main__")
strays = [m for name, m in sys.modules.items() if name.startswith("garray") and {str(site)!r} not in m.__file__]
assert not strays, strays
assert "interpreted" in sys.modules["garray"].status()
"""
    command = [sys.executable, "-c", program, "--points=1000", f"--device={device}"]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(site), os.environ.get("PYTHONPATH", "")])}
    output = subprocess.run(command, cwd=tmp_path, env=environment, stdout=subprocess.PIPE, text=True, check=True)
    assert WORKED_EXAMPLE in output.stdout


def test_overlap_gets_the_same_sums_with_and_without_uploads(simulation, example):
    assert "both / the longer alone = " in example("overlap.py", "--rows", "8", "--steps", "2")
