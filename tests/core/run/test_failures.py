"""Nothing lost: a failure belongs to its result, and Ctrl-C neither loses work nor repeats it."""

import contextlib
import dataclasses
import gc
import itertools
import random
import signal
import sys
import warnings
from collections import Counter
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from numpy.testing import assert_array_equal as same

import garray as ga
import garray_codegen
import garray_cuda
import garray_numpy
from garray._record.tapes import tape_of
from garray._run import faults, runner
from garray._runtime import site
from garray_conformance.suite.programs.exact import Oracle
from garray_conformance.suite.programs.harness import conditions, data, forget_jobs, program_for, watching

# Compiled modules have no lines to stop at. Then Ctrl-C can come only in the Python that they call.
TRACED = (
    *site.INTERNAL,
    *(str(Path(package.__file__).parent) for package in (garray_codegen, garray_cuda, garray_numpy)),
)
STRIDE = 24 if runner.__file__.endswith(".py") else 1
HOST = np.arange(12, dtype=np.float32).reshape(3, 4)


def mixed(xp, x, counts):
    """Updates in place, a stencil, a row program, a gather, a scatter and routines."""
    before = x * 2
    x += 1
    x[1:] += x[:-1]
    centred = x - x.max(axis=1, keepdims=True)
    order = xp.argsort(centred[0] * -1)
    xp.add.at(counts, order % 2, 1)
    x *= 2
    return {"before": before, "x": x, "centred": centred, "counts": counts, "product": x[:, order] @ before.T}


def expected():
    return mixed(np, HOST.copy(), np.zeros(2, np.int64))


def start():
    return ga.asarray(HOST), ga.asarray(np.zeros(2, np.int64))


@contextlib.contextmanager
def failing(device, stage, when):
    """Make the calls of one stage fail whose numbers `when` accepts. Yields the numbers that did."""
    tape, calls, failed = tape_of(device), itertools.count(), []
    error = {"allocation": MemoryError, "compilation": ga.CompilationError, "launch": RuntimeError}[stage]

    def unreliable(function):
        def call(*args):
            if when(number := next(calls)):
                failed.append(number)
                raise error("injected")
            return function(*args)

        return call

    def unreliable_jobs(describe):
        def described(*args):
            job = describe(*args)
            return dataclasses.replace(job, load=unreliable(job.load))

        return described

    forget_jobs(tape)
    with contextlib.ExitStack() as patches:
        patches.enter_context(warnings.catch_warnings(action="ignore", category=RuntimeWarning))
        if stage == "allocation":
            patches.enter_context(mock.patch.object(tape.device, "allocate", unreliable(tape.device.allocate)))
        elif stage == "launch":
            patches.enter_context(watching(lambda run, step, start: unreliable(start)))
        else:
            patches.callback(forget_jobs, tape)
            for name in ("prepare", "prepare_routine"):
                patches.enter_context(mock.patch.object(tape.device, name, unreliable_jobs(getattr(tape.device, name))))
        yield failed


@pytest.mark.parametrize("stage", ["allocation", "compilation", "launch"])
def test_one_failure_anywhere_loses_nothing(device, stage):
    for place in itertools.count():
        results = mixed(ga, *start())
        with failing(device, stage, place.__eq__) as failed:
            ga.flush()
        for name, wanted in expected().items():
            same(results[name].get(), wanted, f"{name}, after {stage} {place} failed")
        if not failed:
            break
    assert place >= 6


@pytest.mark.parametrize("stage", ["allocation", "compilation", "launch"])
def test_one_failure_in_a_stencil_that_moves_to_new_memory_loses_nothing(simulation, stage):
    def relaxed(x):
        for _ in range(3):
            x[1:-1, 1:] += x[2:, :-1] * 2
        return x

    host = np.arange(200, dtype=np.float32).reshape(20, 10)
    for place in itertools.count():
        x = relaxed(ga.asarray(host))
        with conditions(renewal=1), failing(simulation, stage, place.__eq__) as failed:
            ga.flush()
        same(x.get(), relaxed(host.copy()), f"after {stage} {place} failed")
        if not failed:
            break
    assert place >= {"allocation": 1, "compilation": 4, "launch": 12}[stage]  # the three steps share their code


@pytest.mark.parametrize("asked", [None, "product", "x"])
@pytest.mark.parametrize("length", [2, 5, 1000])
@pytest.mark.parametrize("stage", ["allocation", "compilation", "launch"])
def test_lasting_failures_leave_each_array_right_or_raising(simulation, stage, length, asked):
    raised = 0
    for place in itertools.count():
        bystander = ga.asarray(HOST)
        results = mixed(ga, *start())
        with (
            failing(simulation, stage, range(place, place + length).__contains__) as failed,
            contextlib.suppress(MemoryError, RuntimeError),
        ):
            results[asked].get() if asked else ga.flush()
        for name, wanted in expected().items():
            try:
                got = results[name].get()
            except (MemoryError, RuntimeError):
                raised += 1
            else:
                same(got, wanted, f"{name}, after {stage} {place} failed")
        same((bystander + 1).get(), HOST + 1)
        if not failed:
            break
    assert raised or length < 1000


def test_random_programs_under_random_failures_read_right_values_or_raise(simulation):
    outcomes = Counter()

    def read(x):
        wanted = next(reads)
        try:
            outcomes[np.array_equal(x.get(), wanted)] += 1
        except RuntimeError:
            outcomes["raised"] += 1

    def flush():
        with contextlib.suppress(RuntimeError):
            ga.flush()

    for seed in range(200):
        lines, bounds = program_for(seed)
        reads, rng = iter(Oracle(lines).reads), random.Random(seed)
        with (
            conditions(**bounds),
            failing(simulation, "launch", lambda _, rng=rng: rng.random() < 0.3),
            contextlib.suppress(RuntimeError),  # from a mask, whose count is read
        ):
            exec("\n".join(lines), {"xp": ga, "data": data, "read": read, "flush": flush})
        assert not outcomes[False], seed
    assert min(outcomes[True], outcomes["raised"]) > 50


def test_selection_that_cannot_be_settled_fails_one_flush(simulation):
    x = ga.asarray(np.arange(100))
    lost = x + 1
    with failing(simulation, "launch", lambda _: True), pytest.raises(RuntimeError, match="injected"):
        ga.flush()
    selected = x[lost > 5]
    with pytest.raises(RuntimeError, match="injected"):
        ga.flush()
    with contextlib.suppress(RuntimeError):  # for the work that the first left pending
        ga.flush()
    ga.flush()
    with pytest.raises(RuntimeError, match="injected"):
        len(selected)


def test_failed_update_of_a_pending_broadcast_does_not_bring_back_its_old_value(simulation):
    x = ga.asarray(np.ones(1000, np.float32))
    outer = x[:, None] + x
    outer += 1
    with failing(simulation, "launch", lambda _: True), pytest.raises(RuntimeError):
        (outer * 2).get()
    with pytest.raises(RuntimeError):
        outer.get()


@pytest.fixture
def megabyte(device):
    memory = device._start().memory
    usual, memory.limit = memory.limit, memory.in_use + 2**20
    yield
    memory.limit = usual


def too_large(x):
    return ga.sort(x[:, None] + x, axis=0)


def test_memory_error_belongs_to_its_result_and_what_depends_on_it(megabyte):
    x = ga.asarray(np.ones(1000, np.float32))
    earlier, culprit = x + 1, too_large(x)
    dependent, later = culprit[0] + earlier, x * 3
    with pytest.raises(MemoryError, match="memory limit"):
        ga.flush()
    for lost in (culprit, dependent, dependent + 1):
        with pytest.raises(MemoryError):
            lost.get()
    assert [a.get()[0] for a in (x, earlier, later)] == [1, 2, 3]


@pytest.mark.parametrize("flush", [False, True])
@pytest.mark.parametrize("named", [False, True])
def test_array_survives_the_failure_of_what_read_it_before_a_write(megabyte, named, flush):
    x = ga.asarray(np.ones(1000, np.float32))
    outer = x[:, None] + x
    x += 1
    dependent = ga.sort(outer, axis=0)[0] + 1
    if not named:
        del outer
    if flush:
        with pytest.raises(MemoryError):
            ga.flush()
    assert x.get()[0] == 2
    with pytest.raises(MemoryError):
        dependent.get()


def test_failure_at_a_cut_does_not_force_a_named_broadcast_into_memory(megabyte):
    x = ga.asarray(np.ones(1000, np.float32))
    outer, culprit, total = x[:, None] + x, too_large(x), x
    for _ in range(1100):
        total = total + 1
    assert (outer[0] + 1).get()[0] == 3
    assert total.get()[0] == 1101
    with pytest.raises(MemoryError):
        culprit.get()


def test_read_that_ran_out_of_memory_succeeds_once_there_is_room(megabyte):
    hog, wanted = ga.asarray(np.zeros(700_000, np.uint8)), ga.ones(700_000, dtype=np.uint8)
    with pytest.raises(MemoryError):
        wanted.get()
    del hog
    assert wanted.get().all()


def test_failure_pins_no_memory_until_the_collector_runs(megabyte):
    def work():
        held, culprit = ga.asarray(np.zeros(500_000, np.uint8)), too_large(ga.ones(1000, dtype=np.float32))
        for read in (ga.flush, culprit.get, (culprit + held[0]).get):
            with contextlib.suppress(MemoryError):
                read()

    gc.collect()
    before = ga.stats().bytes_in_use
    gc.disable()
    try:
        work()
        ga.flush()
        assert ga.stats().bytes_in_use == before
    finally:
        gc.enable()


def test_error_in_a_function_pins_no_argument_until_the_collector_runs(simulation):
    def refused(x):
        with contextlib.suppress(ValueError):
            ga.reshape(x, 7)

    before = ga.stats().bytes_in_use
    gc.disable()
    try:
        refused(ga.asarray(np.ones(1000)))
        assert ga.stats().bytes_in_use <= before
    finally:
        gc.enable()


def test_overwriting_a_lost_array_revives_it(megabyte):
    lost = too_large(ga.asarray(np.ones(1000, np.float32)))[0] + 1
    with pytest.raises(MemoryError):
        ga.flush()
    lost[:5] = 1
    with pytest.raises(MemoryError):
        lost.get()
    lost[:] = 7
    assert (lost.get() == 7).all()


def test_allocation_is_tried_again_after_the_cache_is_emptied(device):
    implementation = device._start().device
    with (
        failing(device, "allocation", (0).__eq__),
        mock.patch.object(implementation, "free_cache", wraps=implementation.free_cache) as emptied,
    ):
        x = ga.asarray(HOST)
    assert emptied.call_count == 1
    same(x.get(), HOST)


@contextlib.contextmanager
def interrupted_at(place):
    """Send this process Ctrl-C before the line of the core that has this number. Yields a list that says if it did."""
    lines, sent = itertools.count(), []

    def trace(frame, event, _):
        if not frame.f_code.co_filename.startswith(TRACED):
            return None
        if event == "line" and next(lines) == place:
            sent.append(f"{frame.f_code.co_filename}:{frame.f_lineno}")
            signal.raise_signal(signal.SIGINT)
        return trace

    previous, handler = sys.gettrace(), signal.signal(signal.SIGINT, signal.default_int_handler)
    sys.settrace(trace)
    try:
        yield sent
    finally:
        sys.settrace(previous)
        left = signal.signal(signal.SIGINT, handler)
    assert left is signal.default_int_handler, sent


@pytest.mark.parametrize("asked", [None, "product"])
def test_ctrl_c_at_any_line_repeats_no_update_and_loses_none(device, asked):
    rng, place, wanted, lock = random.Random(0), 0, expected(), device._start().lock
    for trial in itertools.count(-1):
        results, stopped = mixed(ga, *start()), False
        with interrupted_at(place if trial >= 0 else -1) as sent:  # the first time makes the plan
            try:
                results[asked].get() if asked else ga.flush()
            except KeyboardInterrupt:
                stopped = True
        assert stopped == bool(sent), sent
        while lock._is_owned():  # only a tracer can interrupt between the end of a `with` block and its exit
            lock.release()
        for name, values in wanted.items():
            same(results[name].get(), values, f"{name}, after Ctrl-C at {sent}")
        if trial >= 0 and not sent:
            break
        place += rng.randint(1, STRIDE)
    assert trial > 20


def test_table_of_fault_codes_is_bounded(simulation):
    table = faults.Faults(simulation._start().memory, contextlib.nullcontext())
    codes = {table.code(IndexError, f"indexing: an axis of size {n}") for n in range(10_000)}
    assert len(codes) == faults._MAX_CODES + 1
