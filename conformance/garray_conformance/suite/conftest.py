"""The suite's pytest settings."""

import gc
from collections import Counter
from pathlib import Path

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--huge", action="store_true", help="add the tests that need more than 4 GiB on the device")
    parser.addoption("--crashes", type=Path, help="a folder in which workers note what they are running")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "thorough: a wider sweep that --quick leaves out")
    config.addinivalue_line("markers", "huge: needs more than 4 GiB on the device, and runs only with --huge")
    # It comes only where the device declares no routine, which the contract allows.
    config.addinivalue_line("filterwarnings", "ignore::garray.HostFallbackWarning")


@pytest.hookimpl(tryfirst=True)  # before `-m` reads the marks
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    _thin_out_functions(items)
    if not config.getoption("huge", False):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("huge")])
        items[:] = [item for item in items if not item.get_closest_marker("huge")]


def pytest_collection_finish() -> None:
    """The tests and all that they have imported are there for good, and the collector need not go over them again."""
    gc.freeze()


def _thin_out_functions(items: list[pytest.Item]) -> None:
    """Leave `--quick` one case in four. Each costs a compilation, and is made of ops that have their own tests."""
    seen: Counter[str] = Counter()
    for item in items:
        composed = item.path.parent.name == "functions" and item.path.name != "test_exchange.py"
        if composed and not item.get_closest_marker("thorough"):
            if seen[item.path.name] % 4:
                item.add_marker("thorough")
            seen[item.path.name] += 1
