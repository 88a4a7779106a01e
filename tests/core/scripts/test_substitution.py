"""Under `garray run` the user's NumPy is garray, and the program prints what it did."""

import textwrap


def test_every_form_of_import_gives_the_user_garray_and_libraries_numpy(folder):
    made = "import numpy\nmade = numpy.ones(2)\n"
    folder.write("beside.py", made)
    folder.write("package/inner.py", made)
    folder.write(".venv/site-packages/library.py", made)
    folder.write(
        "main.py",
        """
        import importlib, sys
        sys.path.append(".venv/site-packages")
        stats = device = "mine"
        import numpy, numpy as np, numpy.linalg, numpy.fft as fft
        from numpy import *
        from numpy import zeros as z, random as r
        from numpy.linalg import inv
        from numpy.random import default_rng
        from numpy.lib.stride_tricks import sliding_window_view
        import beside, library, package.inner

        def late():
            import numpy
            return numpy.ones(2)

        scope = {}
        exec("import numpy", scope)
        arrays = [
            numpy.ones(2), np.ones(2), numpy.linalg.inv([[2]]), fft.fft([1, 2]), eye(2), z(2), r.rand(2), inv([[2.0]]),
            default_rng(0).random(2), sliding_window_view([1, 2, 3], 2), late(), scope["numpy"].ones(2), beside.made,
            package.inner.made, importlib.import_module("numpy").ones(2), __import__("numpy").ones(2),
        ]
        print({type(x).__name__ for x in arrays}, type(library.made).__name__, stats, device)
        print(type(np.exp(library.made.repeat(2**16))).__name__, type(np.array(library.made)).__name__)
        print(type(library.made + arrays[0]).__name__, type(sys.modules["numpy"].ones(1)).__name__)
        """,
    )
    assert folder.output("main.py") == "{'garray'} ndarray mine mine\ngarray garray\ngarray ndarray\n"


IDIOMS = """
    import copy, functools, io, json, pickle, sys, time, zlib
    from collections import abc
    import numpy as np
    import numpy.typing as npt

    x, host = np.arange(6).reshape(2, 3) / 7, sys.modules["numpy"].zeros((2, 2))
    print(x, [x, x.sum(), x[0].astype("f4")], x.dtype, np.__version__, np.ones(0).__repr__())

    # One array class.
    print([isinstance(y, np.ndarray) for y in (x, host, np.array(1.0), x.sum(), [1])])
    print(type(x) == np.ndarray, type(host) == np.ndarray, issubclass(type(x), np.ndarray), np.ndarray)
    print(np.ndarray.flatten(x), np.ndarray.tolist(host), np.ndarray((2, 3), int).shape, np.ndarray[float] is None)
    print(np.ndarray(2, "u1", b"ab"), isinstance(None, np.ndarray | None), isinstance(x, np.ndarray | None))
    describe = functools.singledispatch(lambda y: "other")
    describe.register(np.ndarray, lambda y: "array")
    print(describe(x), describe(host), describe(1))

    class Tagged(np.ndarray):
        def __new__(cls, n):
            return np.ndarray.__new__(cls, n, "u1", bytearray(n))

    print(repr(Tagged(2) + 1), isinstance(Tagged(2), np.ndarray), isinstance(x, Tagged))
    print([y.view(np.ndarray) for y in (x, Tagged(2))], [y.view(type=np.ndarray) for y in (x, Tagged(2))])
    tagged = np.ones(2).view(Tagged)
    tagged += 1
    print(repr(tagged), zlib.crc32(x.data), x.T.data.tolist())

    s, k = x.sum(), x.argmax()
    print([[isinstance(y, kind) for y in (s, k, x)] for kind in (float, int, np.integer, np.generic, abc.Iterable)])
    print([[hasattr(y, name) for y in (s, k, x)] for name in ("__len__", "__iter__", "shape")], s.hex(), k.bit_count())

    # A few numbers on the host stay there.
    print([type(y) for y in (np.sqrt(2), np.max([1, 2]), np.exp(host), np.zeros_like(host), np.vstack([host, host]))])
    print(np.add.reduce(x), isinstance(np.sin, np.ufunc), {sys.modules["numpy"].add: 1}[np.add], time.sleep(s * 0))
    print([f(0) for f in pickle.loads(pickle.dumps([np.cos, np.sum, np.random.rand]))])

    # Writes through a view of a library's array, or of a buffer, arrive.
    np.asarray(host)[0, 0] = 1
    np.ravel(host)[1] = 2
    np.split(host, 2)[1][...] = x[:1, :2]
    np.array(host, copy=False)[1, 1] += 1
    large = host.repeat(2**15)
    np.asarray(large)[0] = 5
    buffer = bytearray(2)
    np.frombuffer(buffer, np.uint8)[:] = 65
    print(host, large, buffer)

    # What is saved needs no garray.
    saved = pickle.dumps([x, x.sum(), np.random.default_rng(0)])
    print(b"garray" in saved, pickle.loads(saved)[:2], copy.deepcopy(x), json.dumps({"sum": x.sum()}))
    np.float = float
    print(sys.modules["numpy"].float)
"""


def test_idioms_print_the_same(folder):
    folder.write("main.py", IDIOMS)
    assert folder.agreed("main.py")[0] == 0


TRAPS = """
    import numpy as np

    before = np.seterr(all="raise")
    x = np.arange(3.0)
    with np.errstate(divide="ignore"):
        print(1 / x, np.geterr())
    print(x[1:] / x[1:], np.exp(x).round(3))
    try:
        np.log(0)
    except FloatingPointError as error:
        print(error, np.seterr(**before))
"""


def test_script_that_traps_floating_point_errors_runs_with_one_warning(folder):
    folder.write("main.py", TRAPS)
    code, out, err = folder.garray("main.py")
    assert (code, out) == folder.python("main.py")[:2]
    assert err.count("Warning") == err.count("main.py:4: RuntimeWarning: A device cannot trap") == 1


DRAWS = """
    import pickle, sys
    from concurrent.futures import ThreadPoolExecutor
    import numpy as np

    numpys = sys.modules["numpy"].random
    np.random.seed(3)
    print(np.random.rand(2), numpys.rand(), np.random.randint(9, size=3), [np.random.random(), np.random.randint(9)])
    state = np.random.get_state()
    print(np.random.normal(np.arange(3), 2), np.random.set_state(state), np.random.ranf(2), np.random.choice([*"ab"]))
    for rng in np.random.default_rng(1), np.random.RandomState(2), np.random.Generator(np.random.Philox(3)), np.random:
        x, names = np.arange(8), list("abcd")
        rng.shuffle(x[2:])
        rng.shuffle(names)
        print(x, names, rng.permutation(x), rng.choice(x, 3, p=x / x.sum()), rng.poisson(x.sum(), x.argmax()))
        print(pickle.loads(pickle.dumps(rng)).beta(1, 2, 2) if rng is not np.random else rng.bytes(2))
    rows = np.arange(8).reshape(4, 2)
    print(ThreadPoolExecutor().submit(rng.shuffle, rows).result(), rows)
    rng, out = np.random.default_rng([4, 5]), np.zeros(3, np.float32)
    print(rng.random(dtype=np.float32, out=out) is out, out, rng.spawn(1)[0].integers(9, size=2))
    print([np.random.default_rng(seed).random() for seed in (x, x[1], [x[2], 1])])
    print(np.random.default_rng(rng) is rng, isinstance(rng, numpys.Generator))
    print(isinstance(numpys.default_rng(), np.random.Generator), isinstance(rng, np.random.RandomState))
"""


def test_seeded_numbers_are_numpys(folder):
    folder.write("main.py", DRAWS)
    assert folder.agreed("main.py")[0] == 0


def test_flags_choose_float32_and_the_devices_stream(folder):
    folder.write(
        "main.py",
        """
        import copy, garray, numpy as np
        np.random.seed(0)
        rng = np.random.default_rng(0)
        twin = copy.deepcopy(rng)
        x, y = np.random.randn(100, 100), rng.uniform(size=10_000)
        print(x.dtype, np.ones(1).dtype, rng.random(2).dtype, rng.random(2, np.float64).dtype)
        print(garray.stats().bytes_uploaded < 100, abs(x.std() - 1) < 0.05, abs(y.mean() - 0.5) < 0.02)
        print((x == np.random.randn(100, 100)).all(), (y == twin.uniform(size=10_000)).all())
        np.random.seed(0)
        print((x == np.random.randn(100, 100)).all())
        """,
    )
    assert folder.output("--float32", "--fast-random", "main.py") == textwrap.dedent(
        """\
        float32 float32 float32 float64
        True True True
        False True
        True
        """
    )


def test_a_clock_waits_for_pending_work(folder):
    folder.write(
        "main.py",
        """
        import time, garray, numpy as np
        from timeit import default_timer
        for clock in time.time, time.perf_counter_ns, default_timer:
            x = np.ones(5000) + 1
            print(garray.stats().pending > 0, clock() > 0, garray.stats().pending)
        """,
    )
    assert folder.output("main.py") == "True True 0\n" * 3
