"""docs/scipy.md tells the truth about the code, and the conformance suite covers what it promises."""

import importlib
import inspect
import re
import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

ROOT = Path(__file__).parents[2]
writer = SimpleNamespace(**runpy.run_path(str(ROOT / "docs/write_scipy.py")))
NAMES = writer.names()


def test_page_is_up_to_date():
    assert writer.page() == writer.PAGE.read_text(), "run `python docs/write_scipy.py`"


def parameters(function):
    """A default dtype of None stands for the default float."""
    found = inspect.signature(function).parameters.values()
    return [(p.name, p.kind, p.name == "dtype" or p.default) for p in found]


@pytest.mark.parametrize("module", NAMES)
def test_names_and_signatures_are_scipys(module):
    ours, theirs = (importlib.import_module(f"{package}.{module}") for package in ("garray.scipy", "scipy"))
    for name in NAMES[module]:
        own, model = getattr(ours, name), getattr(theirs, name)
        if inspect.isfunction(own):
            assert parameters(own) == parameters(model), name
    assert [name for name in vars(ours) if not name.startswith("_") and not hasattr(theirs, name)] == []


def test_every_name_is_in_a_test():
    folders = ROOT / "conformance/garray_conformance/suite/scipy", ROOT / "tests/core/scipy"
    words = {
        word for folder in folders for path in folder.glob("*.py") for word in re.findall(r"\w+", path.read_text())
    }
    assert [name for names in NAMES.values() for name in names if name not in words] == []


def test_example_counts_the_spots_on_the_device(simulation, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["edges.py", "--size=160", f"--picture={tmp_path / 'edges.png'}"])
    runpy.run_path(str(ROOT / "docs/examples/edges.py"), run_name="__main__")
    assert capsys.readouterr().out == "25 spots on numpy; 0 trips through the host\n"
    assert (tmp_path / "edges.png").read_bytes().startswith(b"\x89PNG")
