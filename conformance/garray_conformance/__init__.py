"""Is this device right (the suite), and how fast (the bench)."""

from __future__ import annotations

import sys
from collections.abc import Callable

__all__ = ["suite_on"]


def suite_on(device: str, *options: str) -> Callable[[], None]:
    """A pytest test that runs `garray conformance` on a device: `test_conformance = suite_on("mine", "--quick")`."""

    def test() -> None:
        import subprocess  # every use of garray imports this package, to find its commands

        command = [sys.executable, "-m", "garray", "conformance", "--device", device, *options]
        if subprocess.run(command, check=False).returncode:
            raise AssertionError(f"{device} does not pass the conformance suite; its output says why")

    return test
