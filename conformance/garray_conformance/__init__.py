"""Is this device right (the suite), and how fast (the bench).

The API is `suite_on`, and the commands `garray conformance` and `garray bench`. Every module inside this package is
private, whatever its name, and may change in any release.
"""

import sys as _sys
from collections.abc import Callable as _Callable

__all__ = ["suite_on"]


def suite_on(device: str, *options: str) -> _Callable[[], None]:
    """A pytest test that runs `garray conformance` on a device: `test_conformance = suite_on("mine", "--quick")`."""

    def test() -> None:
        import subprocess  # every use of garray imports this package, to find its commands

        command = [_sys.executable, "-m", "garray", "conformance", "--device", device, *options]
        if subprocess.run(command, check=False).returncode:
            raise AssertionError(f"{device} does not pass the conformance suite; its output says why")

    return test
