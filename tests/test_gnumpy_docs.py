"""The programs in the pages on gnumpy and on debugging run, and print what their comments say."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[1] / "docs"
PROGRAMS = [
    pytest.param(program, id=f"{page}-{number}")
    for page in ("gnumpy", "debugging")
    for number, program in enumerate(re.findall(r"```python\n(.*?)```", (DOCS / f"{page}.md").read_text(), re.S))
]


@pytest.mark.parametrize("program", PROGRAMS)
def test_program(program, tmp_path):
    (tmp_path / "example.py").write_text(program)
    environment = os.environ | {"GARRAY_BACKEND": "numpy"}
    printed = subprocess.check_output([sys.executable, "-Werror", tmp_path / "example.py"], env=environment, text=True)
    assert printed
    for promised in re.findall(r"# (.*example\.py.*)", program):
        assert promised in printed.replace(f"{tmp_path}{os.sep}", "")
