"""Helpers, NumPy's functions, small arrays and draws in a kernel, in simulation. The oracle is the plain function."""

import importlib.util
import itertools
import random
import textwrap

import numpy as np
import pytest

import garray as ga
from garray._kernels.array_functions import OF_ARRAYS
from garray._kernels.functions import OF_NUMBERS

pytestmark = pytest.mark.usefixtures("simulation")


@pytest.fixture
def load(tmp_path):
    """Import text as a new module. It begins on line 2."""
    names = (f"module{number}" for number in itertools.count())

    def run(text):
        path = tmp_path / f"{next(names)}.py"
        path.write_text("import math, types, numpy as np, garray as ga\n" + textwrap.dedent(text).lstrip("\n"))
        spec = importlib.util.spec_from_file_location(path.stem, path)
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module

    return run


def kernel_of(parameters, lines):
    return f"@ga.kernel\ndef mine(i, {parameters}):\n" + textwrap.indent("\n".join(lines), "    ") + "\n"


def result(kernel, *args):
    out = ga.zeros(1, ga.float64)
    kernel(out, *args, over=1)
    return out.item()


# Helpers


def test_changes_to_a_helper_and_what_it_uses_are_seen_at_the_next_call(load):
    mine = load("""
        GAIN, OPTIONS, PAIR = 2, types.SimpleNamespace(shift=1), (1, 2)
        def inner(x, power=1):
            return x**power * GAIN + OPTIONS.shift + sum(PAIR)
        def outer(x):
            return inner(x)
        def other(x, power=1):
            return -x * power
        @ga.kernel
        def mine(i, out):
            out[0] = outer(3)
    """)
    changes = [
        (mine, "GAIN", 5),
        (mine, "GAIN", 0.25),
        (mine.OPTIONS, "shift", 0.5),
        (mine, "OPTIONS", type("Options", (), {"shift": 7})),
        (mine, "PAIR", (1, 2, 0.5)),
        (mine.inner, "__defaults__", (2,)),
        (mine.inner, "__defaults__", (0.5,)),
        (mine.inner, "__code__", mine.other.__code__),
        (mine, "inner", np.exp),
        (mine, "outer", mine.other),
    ]
    assert result(mine.mine) == 10
    for change in changes:
        setattr(*change)
        assert result(mine.mine) == pytest.approx(mine.outer(3), rel=1e-14)
    del mine.outer
    with pytest.raises(NameError, match="`outer` is not defined"):
        result(mine.mine)


def test_closures_of_one_function_keep_their_own_numbers(load):
    mine = load("""
        def scaled(by, then):
            def step(x):
                return then(x * by)
            return step
        chain = scaled(2, scaled(0.25, math.sqrt))
        @ga.kernel
        def mine(i, out):
            out[0] = chain(18)
    """)
    assert result(mine.mine) == 3


@pytest.mark.parametrize(
    ("body", "error", "words"),
    [
        ("return x[0.5]", TypeError, "integer is needed"),
        ("return {}", SyntaxError, "not in the subset"),
        ("return helper(x)", SyntaxError, "`helper` calls itself.*Write a loop"),
        ("return elsewhere", NameError, "not defined"),
        ("return pair(1, c=2)", TypeError, r"does not fit `pair\(a, b=0\)`"),
        ("return short(x)", SyntaxError, "plain `def`"),
        ("return 1 if x[0] else pair(1)", TypeError, "both a number and a tuple of 2"),
        ("return outside.random()", TypeError, "as an argument"),
    ],
)
def test_refusal_in_a_helper_names_its_file_and_line(load, body, error, words):
    others = "def pair(a, b=0):\n    return a, b\nshort = lambda x: x\noutside = ga.random.default_rng(0)"
    mine = load(kernel_of("out", ["out[0] = library.helper(out)"]))
    mine.library = load(f"def helper(x):\n    pass\n    {body}\n{others}")
    with pytest.raises(error, match=rf"(?s)kernel mine, in helper: .*{words}.*module1\.py\"?, line 4") as caught:
        result(mine.mine)
    assert caught.value.__notes__ == [f'Called from File "{mine.__file__}", line 4']


def test_helpers_local_does_not_outlive_its_call(load):
    helper = "def helper(k):\n    if k == 0:\n        y = 1\n    return y\n"
    mine = load(helper + kernel_of("out", ["for k in range(2): out[0] = helper(k)"]))
    with pytest.raises(UnboundLocalError, match="in helper, line 5, `y` has not been set"):
        result(mine.mine)


def test_print_sees_arrays_tuples_and_a_helpers_own_names(load, capsys):
    mine = load("""
        def helper(x, row, n):
            v = x + n
            print(v, row, n)
        @ga.kernel
        def mine(i, x):
            v, n = np.array([1, 2, 3]), 7
            pair = x[1], n
            helper(v[::-1], x[0], n + 1)
            v[0] = 9
            print(v, *pair)
    """)
    mine.mine(ga.arange(4).reshape(2, 2), over=1)
    assert capsys.readouterr().out == "[11 10  9] [0 1] 8\n[9 2 3] [2 3] 7\n"


# NumPy's functions


def agree_on(load, expressions, **given):
    """In a kernel that has doubles, each has NumPy's value and NumPy's dtype."""
    lines = [f"y{k} = {text}\nprint(end=keep(y{k}))" for k, text in enumerate(expressions)]
    mine, got = load(kernel_of(", ".join(["out", *given]), lines)), []
    mine.keep = lambda y: got.append(np.array(y))
    result(mine.mine, *given.values())
    for text, found in zip(expressions, got, strict=True):
        with np.errstate(all="ignore"):
            expected = np.asarray(eval(text.replace("ga.", "np."), {"np": np, **given}))
        assert (found.dtype, found.shape) == (expected.dtype, expected.shape), text
        rtol = 8 * np.finfo(found.dtype).eps if found.dtype.kind in "fc" else 0
        np.testing.assert_allclose(found, expected, rtol=rtol, err_msg=text)


@pytest.mark.parametrize(
    ("a", "b"),
    [
        (0.7, 2),
        (3, 2),
        (np.float32(0.7), 2.5),
        (np.float16(-1.5), np.int8(3)),
        (np.int32(5), 0.5),
        (np.uint8(200), np.int16(3)),
        (np.True_, np.int64(2)),
        (np.complex64(1 + 2j), 2),
    ],
    ids=repr,
)
def test_every_ufunc_has_numpys_dtype_and_value(load, a, b):
    def is_defined(function):
        try:
            with np.errstate(all="ignore"):
                function(*(a, b)[: function.nin])
        except TypeError:
            return False
        return True

    ufuncs = [found for name in OF_NUMBERS if isinstance(found := getattr(np, name), np.ufunc) and is_defined(found)]
    calls = [f"{xp}.{f.__name__}({', '.join('ab'[: f.nin])})" for xp, f in zip(itertools.cycle(["np", "ga"]), ufuncs)]
    agree_on(load, [*calls, "np.where(a, a, b)", "ga.clip(a, 1, b)", "np.clip(a, max=b)"], a=a, b=b)


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int32", "float32", "complex128"])
def test_every_function_of_arrays_has_numpys_dtype_and_value(load, dtype):
    expressions = [
        *(f"{xp}.{name}(m)" for xp in ("np", "ga") for name in ("sum", "prod", "min", "max", "any", "all", "mean")),
        *("m[0].sum()", "m.max()", "m[:, 1].mean()", "np.linalg.norm(m)", "ga.linalg.norm(m[1])", "sum(m[0])"),
        *("m[0].dot(m[1])", "np.dot(m, m[0])", "m[:, 0] @ m", "np.matmul(m[:, 1:], m)", "np.cross(m[0], [1, 0, 2])"),
        *("np.zeros(2)", "ga.ones((2, 1), int)", "np.full(len(m), m[0, 1])", "np.empty(m.shape[1] - 1).size"),
        *("np.zeros_like(m)", "np.ones_like(m[0], np.int8)", "np.empty_like(m).ndim", "np.zeros(2, m.dtype)"),
        *(
            "np.array([m[0, 0], 1])",
            "np.array([m[1], m[0]])",
            "np.asarray((1, 2.5))",
            "np.copy(m)",
            "m.astype(complex)",
        ),
        *("m * 2 + m[0]", "m / 3", "m[0] ** 3", "m[::-1, 1:][0, ::-1]", "m == m[0]", "abs(m)", "np.sqrt(m)"),
        *("np.where(m, 0.5, m[1])", "np.clip(m, 1, m[0])", "np.round(m * 0.3)"),
    ]
    assert all(any(f".{name}(" in text for text in expressions) for name in OF_ARRAYS)
    agree_on(load, expressions, m=np.array([[3, 0, 200], [100, 7, 1]]).astype(dtype))


# Small arrays


def test_lengths_are_those_of_each_call(load):
    mine = load("N = 2\n" + kernel_of("out, x", ["n = x.shape[1]", "out[0] = x[0].sum() + np.ones(n + N).sum()"]))
    for rows, length, mine.N in [(1, 2, 2), (5, 3, 2), (5, 3, 4), (2, 2, 2)]:
        assert result(mine.mine, ga.ones((rows, length))) == 2 * length + mine.N
    with pytest.raises(ValueError, match="Write a loop"):
        result(mine.mine, ga.ones((1, 65)))


def test_row_is_checked_when_it_is_taken(load):
    with pytest.raises(IndexError, match="line 4, an index is out of bounds for `x`"):
        result(load(kernel_of("out, x", ["row = x[2]", "out[0] = 1"])).mine, ga.ones((2, 100)))


def test_atomic_add_takes_a_row(load):
    sums = ga.zeros((2, 2), ga.int64)
    load(kernel_of("sums", ["ga.atomic_add(sums, i % 2, (1, i))"])).mine(sums, over=5)
    assert sums.tolist() == [[3, 6], [2, 4]]


def test_copy_of_a_row_goes_stale_only_if_its_own_memory_is_written(load):
    mine = load(kernel_of("out, x", ["y = x[:]", "out[0] = 5", "y = y + 1", "out[0] = y[0]"]))
    assert result(mine.mine, ga.ones(1)) == 2
    with pytest.raises(TypeError, match="`y` may share memory"):
        mine.mine(x := ga.ones(1, ga.float64), x, over=1)


ALIASING = """
def same(v):
    return v
def grown(v, by):
    v += by
    return v + 1
def either(u, v, first):
    for _ in range(2):
        if first:
            return u
    v = v[::-1]
    return v
def both(v):
    w = v * 1
    return w, w
"""


def aliasing_lines(rng, depth):
    def array():
        a, b, k = *rng.sample("abc", 2), rng.randrange(2)
        shared = [a, f"{a}[::-1]", f"x[{k}]", "m[n % 2]", f"same({a})", f"either({a}, {b}, n % 2)"]
        return rng.choice([*shared, f"({a} if n % 3 else {b})", *[f"{a} + {b}", f"{a}.copy()", f"grown({a}, 1)"] * 3])

    for _ in range(rng.randint(1, 3) if depth else 4):
        a, b = rng.sample("abc", 2)
        if depth < 2 and rng.random() < 0.25:
            inner = [*aliasing_lines(rng, depth + 1)]
            if is_loop := rng.random() < 0.5:
                place = rng.choice([k for k, line in enumerate(inner) if not line.startswith(" ")])
                inner.insert(place, f"if n % 4 == 1: {rng.choice(['break', 'continue', 'n += 1'])}")
            yield "for _ in range(n % 3):" if is_loop else "if n % 2:"
            yield from (f"    {line}" for line in inner)
            continue
        binding = [f"{a} = {array()}", f"{a}, {b} = {b}, {array()}", f"{a} = {b} = {array()}", f"{a}, {b} = both({a})"]
        writing = [f"{a}[n % 2] += 1", f"{a} += {array()}", f"x[n % 2] = {array()}", f"m[1] -= {array()}"]
        yield rng.choice([*binding, *writing, f"n = n * 3 + {a}[0]"])


@pytest.mark.parametrize("seed", range(3))
def test_random_aliasing_is_numpys_or_is_refused(load, seed):
    rng, refused, count = random.Random(seed), [], 20
    for _ in range(count):
        start = ["a, b, c, m = np.array([1, 2]), np.array([30, 40]), x[1] * 5, x * 7"]
        end = [f"out[:] = {' + 3 * '.join(rng.sample(['a', 'b', 'c', 'm[0]', 'm[1]'], 2))}"]
        lines = [*start, *aliasing_lines(rng, 0), *end]
        kernel = load(ALIASING + kernel_of("out, x, n", lines)).mine
        for n in range(6):
            host = np.zeros(2, int), np.array([[5, 6], [7, 9]])
            mine = [*map(ga.array, host)]
            try:
                kernel(*mine, n, over=1)
            except TypeError as error:
                refused.append(str(error))
                break
            kernel.__wrapped__(0, *host, n)
            assert [x.tolist() for x in mine] == [x.tolist() for x in host], "\n".join(lines)
    assert len(refused) < 0.75 * count
    assert all("`.copy()`" in message for message in refused)


# Draws


@pytest.mark.parametrize(
    "call",
    [
        "standard_normal(dtype=np.float32",
        "standard_exponential(dtype=np.float64",
        "integers(n",
        "integers(-n, 2**62",
        "integers(1, n, dtype=np.uint8, endpoint=True",
    ],
)
def test_first_draw_of_each_index_is_that_of_an_array(load, call):
    out, rng = ga.zeros(9, ga.int64 if "integers" in call else ga.float64), ga.random.default_rng(3)
    load(kernel_of("out, rng, n", [f"out[i] = rng.{call})"])).mine(out, rng, 6, over=9)
    expected = eval(f"rng.{call}, size=9)", {"np": np, "n": 6, "rng": ga.random.default_rng(3)})
    np.testing.assert_allclose(out.get(), expected.get(), rtol=1e-6)


def test_one_generator_passed_twice_gives_two_streams(load):
    rng = ga.random.default_rng(0)
    assert result(load(kernel_of("out, a, b", ["out[0] = a.random() - b.random()"])).mine, rng, rng) != 0


@pytest.mark.parametrize(
    ("call", "rng", "error", "words"),
    [
        ("normal(0, -1)", ga.random.default_rng(0), ValueError, "scale < 0"),
        ("normal(0, out[0] - 1)", ga.random.default_rng(0), ValueError, "line 4, in `normal`, scale < 0"),
        ("integers(i)", ga.random.default_rng(0), ValueError, "is empty"),
        ("integers(2.5)", ga.random.default_rng(0), TypeError, "must be integers"),
        ("gamma(2)", ga.random.default_rng(0), SyntaxError, "cannot call `rng.gamma`"),
        ("random()", np.random.default_rng(0), TypeError, "or a garray.random.Generator, not numpy"),
        ("random()", ga.random.default_rng(np.random.PCG64(0)), TypeError, "NumPy's bit generators"),
    ],
)
def test_wrong_draw_is_refused(load, call, rng, error, words):
    with pytest.raises(error, match=words):
        result(load(kernel_of("out, rng", [f"out[0] = rng.{call}"])).mine, rng)
