"""The suite's pytest settings."""

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--huge", action="store_true", help="add the tests that need more than 4 GiB on the device")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "thorough: a wider sweep that --quick leaves out")
    config.addinivalue_line("markers", "huge: needs more than 4 GiB on the device, and runs only with --huge")
    # It comes only where the device declares no routine, which the contract allows.
    config.addinivalue_line("filterwarnings", "ignore::garray.HostFallbackWarning")


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    if not config.getoption("huge", False):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("huge")])
        items[:] = [item for item in items if not item.get_closest_marker("huge")]
