"""Whatever is public is kept for ever, so nothing may become public by accident."""

import importlib
import pickle
import pickletools
import pkgutil
import re
from pathlib import Path

import numpy as np
import pytest

import garray as ga
import gnumpy
from garray._command import main

DOCS = Path(__file__).parents[2] / "docs"
SUBPACKAGES = ["backend", "dask", "fft", "lib", "lib.stride_tricks", "linalg", "random", "testing"]


def public(thing):
    return {name for name in dir(thing) if not name.startswith("_")}


def words_in_code(*pages):
    """The words inside backquotes and code blocks."""
    text = "\n".join(path.read_text() for page in pages for path in DOCS.glob(page))
    return {word for _, code in re.findall(r"(`+)(.+?)\1", text, re.DOTALL) for word in re.findall(r"-*\w[\w-]*", code)}


@pytest.mark.parametrize("package", ["garray", "gnumpy", "garray_cc", "garray_codegen", "garray_numpy"])
def test_no_other_module_has_a_public_name(package):
    found = {module.name for module in pkgutil.walk_packages(importlib.import_module(package).__path__, f"{package}.")}
    expected = {f"garray.{name}" for name in SUBPACKAGES if package == "garray"}
    assert {name for name in found if "._" not in name and not name.startswith("garray.scipy")} == expected


@pytest.mark.parametrize("name", ["garray_cc", "garray_codegen", *(f"garray.{name}" for name in SUBPACKAGES)])
def test_module_shows_only_what_it_exports(name):
    module = importlib.import_module(name)
    borrowed = {name for name in public(module) if getattr(getattr(module, name), "__package__", "") == "numpy.lib"}
    assert public(module) - borrowed == set(module.__all__)


@pytest.mark.parametrize(
    ("ours", "numpys"),
    [
        (ga, np),
        (ga.fft, np.fft),
        (ga.linalg, np.linalg),
        (ga.random, np.random),
        (ga.testing, np.testing),
        (ga.garray, np.ndarray),
        (ga.ufunc, np.ufunc),
        (ga.random.Generator, np.random.Generator),
        (ga.random.RandomState, np.random.RandomState),
        (ga.Device, object),
    ],
    ids=lambda thing: thing.__name__,
)
def test_name_is_numpys_or_in_the_manual(ours, numpys):
    assert public(ours) - public(numpys) - words_in_code("*.md") == set()


def test_gnumpys_names_are_on_its_page():
    assert (public(gnumpy) | public(gnumpy.garray)) - words_in_code("gnumpy.md") == set()


@pytest.mark.parametrize(
    ("command", "page"), [("run", "switching.md"), ("bench", "performance.md"), ("conformance", "conformance.md")]
)
def test_options_of_a_command_are_on_its_page(command, page, capsys):
    with pytest.raises(SystemExit):
        main([command, "--help"])
    options = set(re.findall(r"\[(-[\w-]+)", capsys.readouterr().out)) - {"-h", "--fast-math"}  # that is the default
    assert options
    assert options - words_in_code(page) == set()


@pytest.mark.parametrize("make", [ga.device, ga.random.default_rng, ga.random.RandomState])
def test_pickle_names_no_private_module(simulation, make):
    modules = [text.split()[0] for op, text, _ in pickletools.genops(pickle.dumps(make(), 2)) if op.name == "GLOBAL"]
    assert {module for module in modules if module.startswith("garray")} in ({"garray"}, {"garray.random"})
