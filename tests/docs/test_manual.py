"""The manual's code runs and prints what the page says, and its lists are complete."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md")), DOCS / "examples/README.md"]
BLOCK = re.compile(r"^```python\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?", re.DOTALL | re.MULTILINE)


def programs(text):
    """A page's programs, each with the lines that it should print. A block that imports garray begins a new one."""
    found = []
    for code, output in BLOCK.findall(text):
        if code.startswith("# Needs "):
            compile(code, "example.py", "exec")
            continue
        if not found or re.search(r"^import (garray|gnumpy)\b", code, re.MULTILINE):
            found.append(["", []])
        found[-1][0] += code
        found[-1][1] += re.findall(r"^ *print\(.*\)  # (.*)", code, re.MULTILINE) + output.splitlines()
    return found


def check(program, promised, folder):
    (folder / "example.py").write_text(program)
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("GARRAY_", "GNUMPY_"))}
    environment |= {"GARRAY_BACKEND": "numpy", "MPLBACKEND": "agg"}
    command = [sys.executable, "-Werror", "example.py"]
    printed = subprocess.check_output(command, cwd=folder, env=environment, text=True, timeout=200)
    lines = iter(printed.replace(f"{folder}{os.sep}", "").splitlines())
    for line in promised:
        assert line in lines, f"{line!r} is not printed in its turn:\n{printed}"


@pytest.mark.parametrize(
    ("program", "promised"),
    [
        pytest.param(*program, id=f"{page.stem}-{number}")
        for page in PAGES
        for number, program in enumerate(programs(page.read_text()))
    ],
)
def test_code_runs_and_prints_what_the_page_says(program, promised, tmp_path, request):
    if "import pyopencl" in program:
        request.getfixturevalue("working_opencl")
    check(program, promised, tmp_path)


@pytest.mark.parametrize("page", ["```python\nprint(10)  # 1\n```\n", "```python\nprint(1)\n```\n\n```text\n2\n```\n"])
def test_a_page_that_promises_other_output_fails(page, tmp_path):
    with pytest.raises(AssertionError, match="is not printed"):
        check(*programs(page)[0], tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_no_python_block_escapes_by_its_spelling(page):
    text = page.read_text()
    assert len(re.findall(r"``` *py", text, re.IGNORECASE)) == len(BLOCK.findall(text))


def test_every_setting_is_in_the_table():
    sources = (
        ROOT / "core" / name
        for name in ("garray/backend/_settings.py", "garray_run/_compiled.py", "garray_cc/_cache.py")
    )
    variables = set(re.findall(r"GARRAY_[A-Z_]+", "".join(path.read_text() for path in sources)))
    assert variables == set(re.findall(r"^\| `(GARRAY_\w+)` \|", (DOCS / "backends.md").read_text(), re.MULTILINE))


def test_readme_links_to_every_page_and_to_nothing_absent():
    """MkDocs checks the links of the other pages."""
    targets = {ROOT / link for link in re.findall(r"\]\((?!https:)([^)#]+)", PAGES[0].read_text())}
    assert set(PAGES[1:]) - targets == {DOCS / "index.md"}
    assert [target for target in targets if not target.exists()] == []


def test_every_example_is_listed():
    listed = set(re.findall(r"\]\((\w+\.py)\)", (DOCS / "examples/README.md").read_text()))
    assert listed == {path.name for path in DOCS.glob("examples/*.py")}
