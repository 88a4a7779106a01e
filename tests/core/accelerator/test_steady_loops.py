"""Loops whose turns are replayed with no Python run, and loops that only look as if they could be."""

import re
import signal
import time

import pytest

CASES = "steady"
CHOSEN = (
    "new_array_at_each_turn",
    "two_arrays_change_places",
    "until_it_converges",
    "each_row_from_the_last",
    "small_work_on_the_edges",
)
WITH_LIBRARIES = "transform_at_each_turn", "product_at_each_turn"


def test_loop_prints_the_same(compare, case):
    compare(case, "--force", counted="replayed")


def test_loop_that_has_earned_the_engine_prints_the_same(compare, case):
    compare(case, counted="replayed" if case.name in CHOSEN + WITH_LIBRARIES else "launches")


def test_loop_is_replayed_on_each_device(compare, chosen_case, device):
    compare(chosen_case, "--force", device=str(device), among=CHOSEN, counted="replayed")


@pytest.mark.parametrize(
    ("statement", "why"),
    [("u = u + i", "a number that changes"), ("log.reverse()", "it calls list.reverse"), ("u.tobytes()", "contents")],
)
def test_profile_says_why_a_loop_is_not_replayed(folder, statement, why):
    loop = f"for i in range(3000):\n    u = np.sin(u) * 0\n    {statement}"
    folder.write("main.py", f"import numpy as np\nu, log = np.ones(20_000), []\n{loop}")
    assert re.search(f"main.py:3: the loop is not replayed, since .*{why}", folder.profiled("main.py")[1])


def test_ctrl_c_leaves_the_arrays_of_a_replayed_loop_in_step_with_its_clock(folder, device):
    script = """
        import numpy as np
        u, v, n = np.zeros(20_000), np.zeros(20_000), 0
        try:
            while True:
                u = np.roll(u, 1) + 1
                v += 2
                n += 1
                if n == 100:
                    print("under way", flush=True)
        except KeyboardInterrupt:
            print(n <= v[5] / 2 <= u[5] <= n + 1)
    """
    folder.write("main.py", script)
    with folder.started("--force", "--device", str(device), "main.py") as program:
        assert program.stdout.readline() == "under way\n"
        time.sleep(0.2)
        program.send_signal(signal.SIGINT)
        assert program.stdout.read() == "True\n"
