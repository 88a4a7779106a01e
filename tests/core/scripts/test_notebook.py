"""`%load_ext garray`, in a kernel that is driven as Jupyter drives it."""

import pytest
from jupyter_client.manager import start_new_kernel


@pytest.fixture
def cell(folder):
    environment = {**folder.environment, "IPYTHONDIR": str(folder.path / ".ipython")}
    manager, client = start_new_kernel(kernel_name="python3", cwd=folder.path, env=environment)

    def run(code):
        """What the cell prints and shows."""
        shown = []

        def collect(message):
            content = message["content"]
            shown.append(content.get("text") or content.get("data", {}).get("text/plain") or content.get("ename", ""))

        client.execute_interactive(code, output_hook=collect, timeout=120)
        return "".join(shown).strip()

    yield run
    client.stop_channels()
    manager.shutdown_kernel(now=True)


def test_extension_swaps_numpy_in_and_out(cell, folder):
    folder.write("beside.py", "from numpy import ones")
    draw = "np.random.default_rng(0).random(3) + np.arange(3)"
    numpys = cell(f"import numpy as np\n{draw}")
    assert numpys.startswith("array([")

    assert cell("%load_ext garray") == ""
    assert cell(draw) == numpys
    kinds = "import numpy, beside\nprint(*(type(m.ones(1)).__name__ for m in (np, numpy)))"
    assert cell(kinds) == "garray garray"
    assert cell("type(beside.ones(1)).__name__") == "'garray'"
    assert "IndexError" in cell("y = np.ones(5000)[np.arange(5000) + 1]")

    assert cell("%unload_ext garray") == ""
    assert cell(kinds) == "ndarray ndarray"
    assert cell("%load_ext garray") + cell(kinds) == "garray garray"
