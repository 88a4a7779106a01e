"""These tests need SciPy as their oracle. They are made of ops that have their own, so `--quick` keeps only a few."""

from importlib.util import find_spec
from pathlib import Path

import pytest

collect_ignore_glob = [] if find_spec("scipy") else ["test_*.py"]


def pytest_itemcollected(item: pytest.Item) -> None:
    if item.path.parent == Path(__file__).parent and not item.name.startswith("test_at_a_glance"):
        item.add_marker("thorough")
