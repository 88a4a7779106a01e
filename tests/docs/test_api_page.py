"""docs/api.md tells the truth about the code, and the conformance suite covers what it promises."""

import ast
import importlib
import re
import runpy
import warnings
from pathlib import Path
from types import SimpleNamespace

import pytest

import garray as ga

ROOT = Path(__file__).parents[2]
api = SimpleNamespace(**runpy.run_path(str(ROOT / "docs/write_api.py")))
TEXT = api.PAGE.read_text()


def listed(place):
    return re.findall(r"`(.*?)`", re.search(rf"<!-- table: {place.lower()} -->(.*?)<!--", TEXT, re.DOTALL)[1])


def test_page_is_up_to_date():
    version = re.search(r"\| NumPy ([\d.]+) \|", TEXT)[1]
    # Another NumPy has other functions; then the page is held to those that it lists.
    same_numpy = version == api.NUMPY_VERSION
    names = api.numpy_functions() if same_numpy else sorted(name for place in api.PLACES for name in listed(place))
    assert api.page(names, version) == TEXT, "run `python docs/write_api.py`"


def test_at_least_300_functions_of_the_main_namespace_are_on_the_device():
    assert sum("." not in name for name in listed(api.DEVICE)) >= 300


def names_used(path):
    """The attributes that a test file takes, and the words in its tables of names."""
    module = importlib.import_module(f"garray_conformance.suite.functions.{path.stem}")
    for table in vars(module).values():
        yield from (item for item in table if isinstance(item, str)) if isinstance(table, list) else ()
    tree = ast.parse(path.read_text())
    docstrings = {node.value for node in ast.walk(tree) if isinstance(node, ast.Expr)}
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute) and not (isinstance(node.value, ast.Name) and node.value.id == "np"):
            yield node.attr
        elif isinstance(node, ast.Constant) and isinstance(node.value, str) and node not in docstrings:
            yield from node.value.split()


def test_every_function_on_the_device_is_named_in_the_conformance_suite(pytestconfig):
    pytestconfig.addinivalue_line("markers", "thorough: used by the files that this imports")
    files = (ROOT / "conformance/garray_conformance/suite/functions").glob("test_*.py")
    used = {name for path in files for name in names_used(path)}
    names = listed(api.DEVICE) + listed(api.HOST)
    tested = [api.ours(name) for name in names if name.rpartition(".")[2] in used]
    untested = [name for name in names if api.ours(name) not in tested]
    assert not untested, " ".join(untested)


@pytest.mark.parametrize("name", ["linalg.inv", "linalg.eigvals", "fft.fft2", "linalg.matrix_transpose", "sort", "cov"])
def test_place_agrees_with_the_count_of_trips(simulation, monkeypatch, name):
    monkeypatch.setattr(type(simulation._implementation), "has_routine", lambda *arguments: False)
    before = ga.stats().host_fallbacks
    with warnings.catch_warnings(action="ignore", category=ga.HostFallbackWarning):
        api.ours(name)(ga.eye(2))
    assert name in listed(api.HOST if ga.stats().host_fallbacks > before else api.DEVICE)
