"""`@garray.accelerate`, under plain `python`."""

import json
import textwrap

import pytest

MODEL = """
    import functools
    import garray, numpy as np

    def turn(u):
        u[1:] = (u[:-1] + u[1:] * 3) % 17

    @garray.accelerate
    def function(u, turns=3, *, scale=2):
        "Text."
        for _ in range(turns):
            turn(u)
        return u * scale, u.sum(), np.ones(40_000) / 3

    @garray.accelerate
    def generator(u):
        for _ in range(3):
            turn(u)
            u += (yield u) or 0

    @garray.accelerate
    def failing(u):
        turn(u)
        return u + u[1:]

    @garray.accelerate
    @functools.singledispatch
    def wrapped(u):
        turn(u)
        return u + 1

    @garray.accelerate
    def recursive(u, n):
        return recursive(u * 2 + 1, n - 1) if n else u

    class Model:
        __gain = 2

        @garray.accelerate
        def method(self, u):
            return u * self.__gain + 1

        @classmethod
        @garray.accelerate
        def shared(cls, u):
            return u * cls.__gain + 2
"""

USES = {
    "function": "model.function(u, scale=3)",
    "generator": "[x.sum() for x in model.generator(u)]",
    "error": "error_of(model.failing, u)",
    "wrong_arguments": "error_of(model.function), model.function(u)",
    "wrapped": "model.wrapped(u)",
    "recursive": "model.recursive(u, 3)",
    "methods": "model.Model().method(u), model.Model.shared(u)",
    "threads": "list(ThreadPoolExecutor(3).map(model.function, [u + k for k in range(6)]))",
    "pickled": "pickle.loads(pickle.dumps(model.function))(u)",
    "signature": "inspect.signature(model.function), model.function.__doc__, model.function(u)",
    "still_a_generator_function": "inspect.isgeneratorfunction(model.generator), model.function(u)",
}

MAIN = """
    import inspect, json, pickle, sys
    from concurrent.futures import ThreadPoolExecutor
    import garray, numpy as np
    from garray_run._ledger import ledger

    ledger.forced = True
    if sys.argv[1] == "plain":
        garray.accelerate = lambda function: function
    import model

    def error_of(function, *args):
        try:
            function(*args)
        except Exception as error:
            return error

    results = {}
    for name, use in json.loads(sys.argv[2]).items():
        u, before = np.arange(40_000.0) % 17, garray.stats().launches
        results[name] = repr((eval(use), u.sum(), garray.ones(1).dtype)), garray.stats().launches - before
    print(json.dumps(results))
"""


COUNTED = """
    import garray, numpy as np

    @garray.accelerate
    def chain(u):
        doubled = u * 2
        squared = doubled * doubled
        return squared + doubled

    @garray.accelerate
    def masked(u, live):
        for _ in range(4):
            u[live] = u[live] * 0.5 + np.sqrt(u[live])

    u = np.arange(2.0**20)
"""


@pytest.fixture(scope="module")
def results(module_folder):
    module_folder.write("model.py", MODEL)
    module_folder.write("main.py", MAIN)
    module_folder.environment["GARRAY_BACKEND"] = "numpy"
    runs = [module_folder.python("main.py", how, json.dumps(USES)) for how in ("plain", "accelerated")]
    assert [(code, err) for code, _, err in runs] == [(0, "")] * 2
    return [json.loads(out) for _, out, _ in runs]


@pytest.mark.parametrize("use", USES)
def test_function_gives_what_it_does_undecorated(results, use):
    (expected, before), (text, launches) = (result[use] for result in results)
    assert text == expected
    assert text.endswith("dtype('float32'))")
    assert launches > before


def counted(folder, program):
    folder.write("main.py", textwrap.dedent(COUNTED) + textwrap.dedent(program))
    folder.environment["GARRAY_BACKEND"] = "cpu"
    code, out, err = folder.python("main.py")
    assert (code, err) == (0, "")
    return out.split()


def test_function_that_is_called_again_soon_earns_the_engine_and_its_variables_are_not_computed(folder):
    program = """
        from garray_run._ledger import ledger
        launches = [chain(u).size and garray.stats().launches for _ in range(100)]
        shared, device = [], ledger.engine.tape.device
        borrow, device.borrow = device.borrow, lambda *memory: shared.append(memory[0]) or borrow(*memory)
        result = chain(u)
        print(launches[5], launches[-1] - launches[-2], (result == 4 * u * u + 2 * u).all())
        print(shared == [u.ctypes.data, result.ctypes.data])
    """
    assert counted(folder, program) == ["0", "1", "True", "True"]


def test_formula_through_a_dense_mask_is_one_launch_and_a_sparse_mask_stays_in_numpy(folder):
    program = """
        for live in (u % 2 == 0, u % 1000 == 0):
            for _ in range(20):
                before = garray.stats().launches
                masked(u, live)
            print(garray.stats().launches - before)
    """
    assert counted(folder, program) == ["1", "0"]
