import os
import subprocess
import sys
import textwrap

import pytest


class Folder:
    """A user's project, whose programs run under `python` and under `garray run`."""

    def __init__(self, path):
        self.path = path
        self.environment = {name: value for name, value in os.environ.items() if name != "GARRAY_PRECISION"}
        self.environment["GARRAY_BACKEND"] = "numpy"

    def write(self, name, text):
        (self.path / name).parent.mkdir(parents=True, exist_ok=True)
        (self.path / name).write_text(textwrap.dedent(text))

    def python(self, *arguments):
        command = [sys.executable, *arguments]
        done = subprocess.run(command, cwd=self.path, env=self.environment, capture_output=True, text=True, timeout=120)
        return done.returncode, done.stdout, done.stderr

    def garray(self, *arguments):
        return self.python("-m", "garray", "run", *arguments)

    def output(self, *arguments):
        """What `garray run` prints, in a run that must go well."""
        code, out, err = self.garray(*arguments)
        assert (code, err) == (0, "")
        return out

    def agreed(self, *arguments):
        """The exit code and the two streams, which must be the same under both commands."""
        result = self.garray(*arguments)
        assert result == self.python(*arguments)
        return result


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)
