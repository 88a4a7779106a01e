"""`%load_ext garray`, in a kernel that is driven as Jupyter drives it."""

import re

import pytest
from jupyter_client.manager import start_new_kernel


@pytest.fixture(scope="module")
def cell(module_folder):
    folder = module_folder
    folder.write("beside.py", "def turn(u):\n    u += 1\n")
    environment = {**folder.environment, "GARRAY_BACKEND": "numpy", "IPYTHONDIR": str(folder.path / ".ipython")}
    manager, client = start_new_kernel(kernel_name="python3", cwd=folder.path, env=environment)

    def run(code):
        """What the cell prints and shows."""
        shown = []

        def collect(message):
            content = message["content"]
            shown.append(content.get("text") or content.get("data", {}).get("text/plain") or "")
            if "ename" in content:
                shown.append(re.sub(r"\x1b\[[\d;]*m|In\[\d+\]", "", "\n".join(content["traceback"])))

        client.execute_interactive(code, output_hook=collect, timeout=120)
        return "".join(shown).strip()

    run("import counts, numpy as np\nfrom garray_run._ledger import ledger")
    yield run
    client.stop_channels()
    manager.shutdown_kernel(now=True)


CELLS = {
    "loop": "for _ in range(3):\n    u = u * 2 + 1\nu",
    "last_expression": "(u * 2 + 1).sum()",
    "semicolon": "u += 1\nu * 2;",
    "function": "def f(u):\n    for _ in range(3):\n        u += 1\nf(u)",
    "module": "import beside\nbeside.turn(u)",
    "error": "u += 1\nu[1:] + u",
    "error_in_a_loop": "for i in range(3):\n    u += 1\n    u[: 1 - i] + u",
    "error_in_a_function": "def f(u):\n    u += 1\n    return u[1:] + u\nx = f(u)",
    "await": "import asyncio\nfor _ in range(2):\n    u += 1\n    await asyncio.sleep(0)",
    "future": "from __future__ import annotations\nx: undefined = u + 1\nx",
    "time": "%time v = u * 2 + 1\nv",
    "time_of_an_expression": "%time (u * 2 + 1).sum()",
    "time_of_a_cell": "%%time\nfor _ in range(3):\n    u += 1\nu.sum()",
    "timeit": "def f():\n    u[:] += 1\n%timeit -n 2 -r 2 -q f()",
    "timeit_of_a_cell": "%%timeit -n 2 -r 2 -q w = u\nw += 1",
}


@pytest.mark.parametrize("name", CELLS)
def test_cell_shows_the_same_with_the_extension(cell, name):
    def outcome():
        before = int(cell("u = np.arange(40_000.0)\ncounts.launches()"))
        shown = re.sub(r"(CPU times|Wall time):.*", "", cell(CELLS[name]))
        return shown, cell("type(u), u.sum()"), int(cell("counts.launches()")) > before

    *expected, has_launched = outcome()
    assert not has_launched
    assert cell("%load_ext garray\nledger.forced = True") == ""
    try:
        assert outcome() == (*expected, True)
    finally:
        assert cell("%unload_ext garray") == ""


def test_hot_loops_of_cells_are_compiled(cell):
    text = """def mix(x, i):
    return x * 0.5 + i % 3
a = np.ones(1_000_000)
for i in range(len(a) + 1):
    a[i] = mix(a[i - 1], i)"""
    expected = cell(text), cell("a[-1], i, counts.compiled()")
    assert cell("%load_ext garray\nledger.forced = False") == ""
    try:
        assert (cell(text), cell("a[-1], i, counts.compiled() - 1")) == expected
    finally:
        assert cell("%unload_ext garray") == ""
