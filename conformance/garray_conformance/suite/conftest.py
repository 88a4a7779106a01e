"""The suite's pytest settings."""

import pytest


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "thorough: a wider sweep that --quick leaves out")
