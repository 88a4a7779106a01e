"""What is made for one size serves others, and only those for which it would have been the same."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

import garray as ga
from garray._plan.families import Family
from garray._record.tapes import tape_of
from garray._run import problems
from garray_conformance.suite.programs.harness import conditions


def layout(numbers):
    """Every operation that a size has, with a choice that depends on comparisons."""
    rows, length, lanes = numbers
    if lanes > 0 and length % lanes == 0 and rows * length >= 64:
        return "packed", [length // lanes, -(-rows // 8), (rows * length).bit_length(), 1 << (rows & 3)]
    if rows == length:
        return "square", [abs(rows - lanes), rows >> 2]
    return ("tall", [rows - length]) if rows > length else (f"wide {int(lanes)}", [min(rows, 7) + length])


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.lists(st.integers(-2, 40) | st.integers(0, 2**70), min_size=3, max_size=3), max_size=40))
def test_family_answers_as_the_function_would(calls):
    family = Family()
    for numbers in calls:
        assert (family.find(numbers) or family.learn(numbers, layout)) == layout(numbers)


def test_family_learns_each_case_about_once():
    family, learnt = Family(), 0
    for rows, length in itertools.product(range(1, 60), repeat=2):
        if family.find([rows, length, 4]) is None:
            family.learn([rows, length, 4], layout)
            learnt += 1
    assert 4 <= learnt <= 20


def test_new_sizes_stop_needing_plans_and_kernels(cold_device):
    cache, x, counts = tape_of(cold_device).backlog.plans, ga.asarray(np.arange(4000)), []
    before = ga.stats().compilations
    for sizes in (range(1100, 1200), range(1200, 2000)):
        for n in sizes:
            assert int((x[:n] * 2 + x[n : 2 * n]).max()) == 4 * n - 3
        counts.append((cache.made, ga.stats().compilations - before))
    assert counts[0] == counts[1]
    assert counts[0][1] > 0


def test_fault_in_the_planner_reaches_the_caller(device, monkeypatch):
    cache, x = tape_of(device).backlog.plans, ga.asarray(np.arange(100))
    cache.set_limits(cache.limits)
    plan = problems.plan
    y = (x + 1) * 2
    with monkeypatch.context() as patch:
        patch.setattr(
            problems, "plan", lambda instructions, *rest: plan(instructions, *rest) if len(instructions) < 2 else 1 // 0
        )
        for read in (y.get, ga.flush):
            with pytest.raises(ZeroDivisionError):
                read()
    assert y.get()[1] == 4


def test_long_program_that_never_repeats_stops_making_plans(device):
    def program(xp):
        rng, x = np.random.default_rng(0), xp.asarray(np.arange(100))
        for step in rng.integers(3, size=8000):
            x = (x + 1, 5 - x, x ^ 3)[step]
        return x.tolist()

    cache = tape_of(device).backlog.plans
    before, memory = cache.made, device._start().memory
    with conditions(nodes=1):  # a few kernels serve every plan
        memory.peak = held = memory.in_use
        assert program(ga) == program(np)
    assert cache.made - before < 15
    assert memory.peak - held < 8 * 800


def test_loop_earns_its_plan_once_the_allowance_is_spent(simulation):
    x, counts = ga.asarray(np.arange(100_000)), []
    with conditions(allowance=0):
        for _ in range(15):
            before = ga.stats().launches
            x = (x + 1) * 1 - 2
            ga.flush()
            counts.append(ga.stats().launches - before)
    assert (counts[0], counts[-1], int(x[20])) == (3, 1, 5)


def test_float_sums_are_always_planned_so_their_bits_stay(simulation):
    x, before = ga.asarray(np.ones(100)), ga.stats().launches
    with conditions(allowance=0):
        assert ((x + 1) * 2).sum().item() == 400
    assert ga.stats().launches == before + 1
