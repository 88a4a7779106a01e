"""The manual's introductory code runs, and its table of variables is complete."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


@pytest.mark.parametrize(("page", "printed"), [("README.md", "(1000, 4096)"), ("docs/deferral.md", "operations fused")])
def test_code_on_the_page_runs(simulation, page, printed, capsys):
    exec("\n".join(re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)), {})
    assert printed in capsys.readouterr().out


def test_every_setting_is_in_the_table():
    variables = set(re.findall(r"GARRAY_[A-Z_]+", (ROOT / "core/garray/backend/_settings.py").read_text()))
    assert variables
    assert variables <= set(re.findall(r"^\| `(\w+)`", (ROOT / "docs/backends.md").read_text(), re.MULTILINE))
