"""`@garray.kernel`: its refusals, debugging, and its place on the tape. The conformance suite tests its results."""

import dataclasses
import math
import pickle
import re
import runpy
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest

import garray as ga
from garray._kernels.functions import MATH
from garray._record.tapes import tape_of
from garray.backend import Job
from garray_conformance.suite.programs.harness import forget_jobs

PAGE = (Path(__file__).parents[3] / "docs/kernels.md").read_text()
RATE = 2


@pytest.fixture
def define(tmp_path):
    """Make a kernel whose body begins on line 5 of a file."""

    def make(body):
        head = "import math, garray as ga\ntable = ga.zeros(2)\n@ga.kernel\ndef mine(at, x, n):\n"
        (tmp_path / "mine.py").write_text(head + textwrap.indent(body, "    "))
        return runpy.run_path(str(tmp_path / "mine.py"))["mine"]

    return make


@pytest.fixture
def compiled():
    ga.flush()
    with ga.device("cpu") as chosen:
        yield chosen


@ga.kernel
def scale(i, out, x, shift=0):
    out[i] = x[i] * RATE + shift


@ga.kernel
def exchange(i, a, b):
    a[i], b[i] = b[i] + 1, a[i]


@pytest.mark.parametrize(
    ("line", "error", "words"),
    [
        ("y = [1, 2]", SyntaxError, "not in the subset"),
        ("x[0, : at[0]] = 1", TypeError, "bound of a slice must be"),
        ("import os", SyntaxError, "not in the subset"),
        ("y = 'text'", SyntaxError, "not a number"),
        ("y = n in at", SyntaxError, "not in the subset"),
        ("y = x.cumsum()", SyntaxError, "`x.cumsum` is not in the subset"),
        ("y = ga.sort(x)", SyntaxError, "cannot call `ga.sort`"),
        ("y = math.gamma(n)", SyntaxError, "cannot call `math.gamma`"),
        ("y = ga.atomic_add(x, at, 1)", SyntaxError, "not a number"),
        ("for y in x: pass", SyntaxError, "over a `range`"),
        ("for y in range(3, step=2): pass", SyntaxError, "over a `range`"),
        ("return 1", SyntaxError, "returns nothing"),
        ("x = 1", SyntaxError, "cannot be rebound"),
        ("x[at] = x[0]", IndexError, "takes 2 indices"),
        ("y = x[0, 0, 0]", IndexError, "takes 2 indices"),
        ("y = x.shape[2]", IndexError, "literal index"),
        ("y = x[0, 0.5]", TypeError, "integer is needed"),
        ("y = x[0, n > 0]", TypeError, "integer is needed"),
        ("y = at + 1", TypeError, "tuple of 2"),
        ("y = n << 1.5", TypeError, "left_shift does not take"),
        ("y = math.log(n, 2)", TypeError, "does not take 2"),
        ("y = table[0]", TypeError, "not one of the kernel's arrays"),
        ("y: str = 0", TypeError, "not a number type"),
        ("x[at] = 1j", TypeError, "complex number cannot"),
        ("ga.atomic_add(x, at, 0.5)", TypeError, "cannot add a float"),
        ("x[at] = 128", OverflowError, "out of bounds for int8"),
        ("a, b, c = at", ValueError, "cannot unpack"),
        ("y = missing", NameError, "not defined"),
        ("y = [k for k in at]", SyntaxError, "not in the subset"),
        ("x.flat = 1", SyntaxError, "cannot assign"),
        ("y = x[[0, 1]]", TypeError, "not a list of 2"),
        ("y = ga.zeros(n)", TypeError, "size of a local array"),
        ("y = ga.zeros((9, 9))", ValueError, "1 to 64 elements"),
        ("y = ga.zeros(3) + x[0]", ValueError, "cannot be broadcast"),
        ("y = ga.zeros(3) @ x", ValueError, "aligned"),
        ("y = ga.array([1, [2]])", ValueError, "one shape"),
        ("y = x.sum(axis=0)", TypeError, "does not take 0 arguments and `axis`"),
        ("x[0] += 0.5", TypeError, "in place"),
        ("y = 0; y += x[0]", TypeError, "both a number and a 1-d array"),
        ("y = ga.zeros(2); y = ga.zeros(3)", TypeError, "both the shapes"),
        ("y = ga.zeros(2); z = y; z[0] = 1; n = y[0]", TypeError, "`y` may share memory"),
        ("y = x[0]; y[0] = 1; y = -y", TypeError, "`y` may be a view of `x`"),
        ("a, b, c = x[0]", ValueError, "cannot unpack"),
        ("y += 1", UnboundLocalError, "read above"),
    ],
)
def test_refusal_points_at_its_line(simulation, define, line, error, words):
    with pytest.raises(error, match=rf"(?s)kernel mine: .*{words}.*mine\.py\"?, line 6"):
        define(f"pass\n{line}\n")(ga.zeros((2, 2), ga.int8), 1, over=(2, 2))


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda x: scale(x, over=4), TypeError, "missing a required argument"),
        (lambda x: scale(x, x), TypeError, "over"),
        (lambda x: scale(x, "x", over=4), TypeError, "`x` must be an array or a number"),
        (lambda x: scale(x.get(), x, over=4), TypeError, "`out`, which is not a garray"),
        (lambda x: scale(ga.broadcast_to(x[0], 4), x, over=4), ValueError, "`out`, which is read-only"),
        (lambda x: scale(x, x.view(ga.int32), over=4), ValueError, "same memory as another dtype"),
        (lambda x: scale(x, x, over=-1), ValueError, "not a shape"),
        (lambda x: scale(x, x, over=4.0), TypeError, "integer"),
        (lambda x: scale(x, x, 2**63, over=4), OverflowError, "too large"),
        (lambda x: scale(x, x.to_device("cpu"), over=4), ValueError, "two devices"),
        (lambda x: ga.atomic_add(x, 0, 1), TypeError, "only inside a kernel"),
        (lambda x: ga.kernel(lambda at: None), TypeError, "plain `def`"),
        (lambda x: exec("@kernel\ndef f(at): pass", {"kernel": ga.kernel}), OSError, "in a file"),
    ],
)
def test_wrong_call_is_refused(simulation, call, error, words):
    with pytest.raises(error, match=words):
        call(ga.zeros(4, ga.float32))


def test_imported_memory_is_written_at_the_call_unless_two_imports_overlap(simulation):
    host = np.arange(4)
    exchange(ga.asarray([7]), ga.from_dlpack(host), over=1)
    assert host[0] == 7
    with pytest.raises(ValueError, match="overlaps an argument"):
        exchange(ga.from_dlpack(host[1:]), ga.from_dlpack(host[:-1]), over=1)


def test_outer_numbers_are_read_at_each_call(device, monkeypatch):
    x, outs = ga.asarray([1, 2]), ga.zeros((3, 2), ga.float32)
    for out, rate in zip(outs, (2, 5, 0.5)):
        monkeypatch.setitem(globals(), "RATE", rate)
        scale(out, shift=1, x=x, over=2)
    assert outs.tolist() == [[3, 5], [6, 11], [1.5, 2]]


def test_closure_and_empty_shape(simulation):
    step = np.int8(100)

    @ga.kernel
    def add(at, x):
        """A docstring is no statement."""
        x[at] = step + step

    x = ga.zeros((), ga.int32)
    add(x, over=())
    assert x == -56


def test_kernel_pickles_by_name():
    assert pickle.loads(pickle.dumps(scale)) is scale


def test_print_works_in_simulation(simulation, define, capsys):
    before = ga.stats().host_fallbacks
    define("y = x[at] * n\nprint(at, f'{y:.1f}', y.dtype, x.shape)")(ga.ones(2, ga.float16), 3, over=2)
    assert capsys.readouterr().out == "(0,) 3.0 float16 (2,)\n(1,) 3.0 float16 (2,)\n"
    assert ga.stats().host_fallbacks == before


def test_print_is_left_out_of_compiled_kernels_with_a_warning(compiled, define):
    with pytest.warns(RuntimeWarning, match="only in simulation") as caught:
        define("pass\nprint(at)")(ga.ones(2), 3, over=2)
    assert caught[0].lineno == 6


def test_pdb_sees_the_users_lines_and_variables(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import garray as ga\nga.set_device('numpy')\n@ga.kernel\ndef mine(i, x):\n"
        "    breakpoint()\n    twice = 2 * x[i]\n    x[i] = twice\nmine(ga.asarray([21]), over=1)\n"
    )
    command, typed = [sys.executable, tmp_path / "mine.py"], "until 7\np int(twice)\ncontinue\n"
    output = subprocess.run(command, input=typed, capture_output=True, text=True, check=True).stdout
    assert "mine.py(7)mine()\n-> x[i] = twice\n(Pdb) 42\n" in output


def test_running_as_python_is_a_counted_fallback_on_a_real_device(compiled, define, monkeypatch):
    monkeypatch.setattr(compiled._implementation, "runs_procedures", False)
    x, before = ga.asarray([1, 2]), ga.stats().host_fallbacks
    with pytest.warns(ga.HostFallbackWarning, match="kernel mine"):
        define("x[at] += n")(x, 3, over=2)
    assert x.tolist() == [4, 5]
    assert ga.stats().host_fallbacks == before + 1


def test_call_is_deferred_and_planned_once(compiled):
    a, b = ga.asarray(np.zeros((6, 2), int)), ga.asarray([1, 2])
    cache, before = a._storage.tape.backlog.plans, ga.stats().launches
    plans = []
    for t in range(1, 6):
        exchange(a[t], b, over=2)
        assert ga.stats().launches == before + t - 1
        ga.flush()
        plans.append(cache.made)
    assert len(set(plans)) == 1


def test_named_broadcast_does_not_see_a_later_call(compiled):
    a, b = ga.asarray(np.zeros(300, int)), ga.asarray(np.arange(300))
    table = b[:, None] + b
    exchange(a, b, over=300)
    assert a[-1] == 300
    np.testing.assert_array_equal(table.get(), np.add.outer(np.arange(300), np.arange(300)))


def test_interrupted_call_runs_once(compiled, monkeypatch):
    def interrupting(run, step, launch):
        return lambda *args: (launch(*args), signal.raise_signal(signal.SIGINT))

    a, b = ga.asarray([1]), ga.asarray([10])
    exchange(a, b, over=1)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(a._storage.tape.runner, "wrap_launch", interrupting)
        ga.flush()
    assert (a.item(), b.item()) == (11, 1)


def test_failed_call_stays_pending_and_keeps_what_it_writes(compiled, define, monkeypatch):
    def refuse(routine, aligned):
        raise ga.CompilationError("no")

    a, b = ga.asarray(np.array([1, 2])), ga.asarray(np.array([10, 20]))
    earlier = b + b
    define("x[at] = 0\nn[at] = 0")(a, b, over=1)
    later = b + b
    with monkeypatch.context() as patch:
        patch.setattr(compiled._implementation, "prepare_routine", refuse)
        forget_jobs(tape_of(compiled))
        with pytest.raises(ga.CompilationError):
            ga.flush()
        assert earlier.tolist() == [20, 40]
        for waiting in (a, b, later):
            with pytest.raises(ga.CompilationError):
                waiting.get()
    assert (a.tolist(), b.tolist()) == ([0, 2], [0, 20])


def test_too_many_arguments_are_refused(compiled, define, monkeypatch):
    device = compiled._implementation
    monkeypatch.setattr(device, "info", dataclasses.replace(device.info, max_argument_bytes=256))
    with pytest.raises(ValueError, match="bytes of arguments"):
        define("x[at] = n\n" * 50)(ga.zeros(1), 1, over=1)


def test_profile_and_number_check_see_kernels(compiled):
    a, b = ga.asarray(np.float32([1, 2])), ga.asarray(np.float32([0, 3, math.inf]))
    with ga.profile(quiet=True) as profile:
        exchange(a, b, over=2)
    assert [(row.operations, "goto done" in row.source) for row in profile.kernels] == [(("kernel exchange",), True)]
    with ga.check_numbers(), pytest.raises(ga.BadNumberError, match="kernel exchange"):
        exchange(a[1:], b[2:], over=1)


def test_code_on_the_page_prints_what_it_says(device, tmp_path, capsys):
    code = "\n".join(re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL))
    (tmp_path / "page.py").write_text(code)
    runpy.run_path(str(tmp_path / "page.py"))
    assert capsys.readouterr().out.splitlines() == re.findall(r"print.*# (.*)", code)


def test_every_function_of_math_gives_pythons_answer(simulation, define):
    names = sorted(MATH)
    assert {name for name in names if not re.fullmatch(r"a?(sin|cos|tan)[h2]?", name)} <= set(
        re.findall(r"`(\w+)`", PAGE)
    )
    arguments = dict.fromkeys(("atan2", "copysign", "fmod", "hypot", "nextafter", "pow"), "n, -0.5") | {
        "acosh": "n + 1"
    }
    calls = [f"math.{name}({arguments.get(name, 'n')})" for name in names]
    out = ga.zeros(len(calls), ga.float64)
    define("\n".join(f"x[{k}] = {call}" for k, call in enumerate(calls)))(out, 0.7, over=1)
    np.testing.assert_allclose(out.get(), [eval(call, {"math": math, "n": 0.7}) for call in calls], rtol=1e-14)


@pytest.mark.parametrize("seed", range(40))
def test_random_program_with_calls_keeps_program_order(simulation, monkeypatch, seed):
    """The simulation stands in for a compiler, so that the calls go through the planner and cost no compilation."""

    def prepare(routine, aligned):
        routine = routine.concrete()

        def launch(buffers, offsets, scalars, numbers):
            a, b = (
                np.ndarray(t.shape, t.dtype, buffer, 8 * offset, [8 * t.strides[0]])
                for t, buffer, offset in zip(routine.outputs, buffers, offsets)
            )
            on_host(a, b, over=routine.options[1][0])

        return Job(lambda: launch)

    def on_host(a, b, over):
        for i in range(over):
            exchange.__wrapped__(i, a, b)

    def program(xp, call):
        rng, read = np.random.default_rng(seed), []
        pool = [xp.arange(4) * k for k in range(4)]
        for action, i, j, k in rng.integers(0, (8, 4, 4, 4), (40, 4)).tolist():
            if action < 2:
                call(pool[i], pool[j][:: 1 - 2 * action], over=k + 1)
            elif action == 2:
                call(pool[i] + 1, pool[j], over=4)
            elif action < 5:
                pool[k] = pool[i] - pool[j] + pool[k].max()
            elif action == 5:
                pool[i][k:] += pool[j][: 4 - k]
            elif action == 6:
                pool[i][...] = k
            else:
                read.append(pool[i].tolist())
        return read + [x.tolist() for x in pool]

    monkeypatch.setattr(simulation._implementation, "runs_procedures", True)
    monkeypatch.setattr(simulation._implementation, "prepare_routine", prepare)
    tape_of(simulation).recipes.clear()
    try:
        assert program(ga, exchange) == program(np, on_host)
    finally:
        tape_of(simulation).recipes.clear()
