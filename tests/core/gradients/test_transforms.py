"""The arguments and results of `grad`, `value_and_grad` and `vjp`, and the ways in which a gradient could be lost."""

import math
import pickle
import threading
from collections import namedtuple

import numpy as np
import pytest
from scipy import optimize

import garray as ga

pytestmark = pytest.mark.usefixtures("simulation")
Pair = namedtuple("Pair", "left right")
equal, close = np.testing.assert_array_equal, np.testing.assert_allclose


def test_gradient_is_arranged_as_the_arguments_are():
    def f(p, scale, q, *, shift):
        return (p["w"] * p["more"][0]).sum() * scale + p["more"][1].left * q + shift, "aux"

    p = {"w": ga.asarray([1.0, 2.0]), "more": [3.0, Pair(ga.asarray(4.0), None)], "unused": ga.ones((2, 0))}
    (value, aux), (by_q, by_p) = ga.value_and_grad(f, (-1, 0), has_aux=True)(p, 2, 5.0, shift=1)
    assert (value, aux, by_q, by_p["w"].tolist(), by_p["more"]) == (39, "aux", 4, [6, 6], [6, Pair(5, None)])
    assert by_p["unused"].shape == (2, 0)
    assert ga.grad(f, 2, has_aux=True)(p, 2, 5.0, shift=1) == (4, "aux")


def test_numpys_arrays_come_back_as_numpys():
    (value, aux), g = ga.value_and_grad(lambda x: (np.sum(x**2), [x * 3]), has_aux=True)(np.arange(3.0))
    assert (type(value), type(aux[0]), type(g), g.flags.writeable) == (np.float64, np.ndarray, np.ndarray, True)
    assert type(ga.grad(np.sin)(np.float32(1))) is np.float32


def test_python_float_keeps_its_digits_beside_doubles():
    assert ga.grad(lambda p, x: (p * p * x).sum())(0.1, np.ones(1)) == 0.2


def test_scipy_minimises_with_gradients_and_hessian_products():
    def f(x):
        return np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)

    def product(x, v):
        return ga.grad(lambda x: ga.grad(f)(x) @ v)(x)

    x, v = np.array([0.5, 1.2, 0.9]), np.array([1.0, -2, 3])
    close(product(x, v), optimize.rosen_hess_prod(x, v))
    close(optimize.minimize(ga.value_and_grad(f), x, jac=True, hessp=product, method="trust-ncg", tol=1e-9).x, 1)


def test_gradients_are_new_arrays():
    x, weights = ga.ones((2, 3)), ga.ones((2, 3))
    one, other = ga.vjp(lambda a, b: a + b, x, x)[1](weights)
    one += 1
    assert (other == 1).all()
    assert (weights == 1).all()
    broadcast = ga.grad(ga.sum)(x)
    broadcast[0, 0] = 5
    assert broadcast.sum() == 10


def test_argument_is_told_from_the_same_array_as_a_constant():
    x = ga.asarray([1.0, 2.0])
    equal(ga.grad(lambda y: (x * y).sum())(x), [1, 2])
    assert ga.grad(lambda x: x * ga.grad(lambda y: x + y)(1.0))(1.0) == 1
    assert ga.grad(lambda x: ga.grad(lambda y: x * y * y)(np.float64(3)))(2.0) == 6


def test_third_derivative_and_curvature_at_a_minimum():
    close(ga.grad(ga.grad(ga.grad(ga.sin)))(np.float64(0.5)), -math.cos(0.5))
    assert ga.grad(ga.grad(lambda x: (x * x - 4) ** 2))(2.0) == 32


def test_complex_argument_follows_jax():
    assert ga.grad(lambda z: abs(z) ** 2)(3 + 4j) == pytest.approx(6 - 8j)
    assert ga.vjp(lambda z: z * z, 1 + 2j)[1](1j)[0] == (2 + 4j) * 1j


@pytest.mark.parametrize("module", [np, ga])
def test_writes_to_an_argument_reach_the_caller(module):
    def f(x):
        x[1:] *= x[:-1]
        return x.sum()

    whole = module.asarray([9.0, 2.0, 3.0, 4.0])
    equal(ga.grad(f)(whole[1:]), [4, 6, 3])
    equal(whole, [9, 2, 6, 12])
    with pytest.raises(ValueError, match="shares memory"):
        ga.grad(lambda x, y: f(x))(whole[1:], whole)
    whole.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        ga.grad(f)(whole)


def test_pullback_can_be_called_again_after_any_writes():
    x, c = ga.asarray([0.0, 1.0]), ga.asarray([2.0, 3.0])
    value, pullback, aux = ga.vjp(lambda x: ({"y": ga.exp(x * c), "n": x.argmax()}, 7), x, has_aux=True)
    for array in (x, c, value["y"]):
        array[...] = 0
    for weight in (1, 2):
        close(pullback({"n": None, "y": [weight, weight]})[0], [2 * weight, 3 * math.exp(3) * weight], 1e-6)
    assert aux == 7
    with pytest.raises(ValueError, match="shape"):
        pullback({"n": None, "y": [1.0]})
    with pytest.raises(TypeError, match="keys"):
        pullback([1.0, 1.0])


def test_values_that_would_stay_off_the_tape_are_seen():
    """Small known arrays, an unsettled selection, and calls that are repeated until they are replayed."""
    data = ga.asarray(np.array([1.0, -2.0, 3.0]))
    positive = data[data > 0]

    def f(x):
        small = ga.asarray([1.0, 2.0])
        y = ga.var(x * small) + (positive * x[0]).sum() + ga.asarray([x[1], 5.0]).prod() + ga.sqrt(4) * x[0]
        small += 1
        return y

    x = ga.asarray([1.0, 2.0])
    for _ in range(4):
        close(ga.grad(f)(x), [-1.5 + 4 + 2, 3 + 5])
        f(x)


def test_constant_that_another_library_overwrites_is_kept_as_it_was():
    def f(x):
        c = ga.asarray([2.0, 3.0]) + 0 * x.argmax().astype(x.dtype)
        y = x * c
        shared = ga.as_native(c)
        shared[:] = 10
        y += x * c
        shared[:] = 0
        return y.sum()

    equal(ga.grad(f)(ga.ones(2)), [12, 13])


def into_numpy(x):
    np.zeros(2)[:] = x


def into_shared_memory(x):
    ga.from_dlpack(np.zeros(2, np.float32))[:] = x


@ga.kernel
def doubled(i, x, out):
    out[i] = 2 * x[i]


LEAKS = {
    "float": lambda x: float(x[0]),
    "complex": lambda x: complex(x[0]),
    "math": lambda x: math.exp(x[0]),
    "item": lambda x: x[0].item(),
    "tolist": lambda x: x.tolist(),
    "get": lambda x: x.get(),
    "asarray": lambda x: np.asarray(x),
    "list": lambda x: np.array([x[0], x[1]]),
    "out": lambda x: np.add(1, x, out=np.zeros(2)),
    "slice": into_numpy,
    "shared": into_shared_memory,
    "dlpack": lambda x: np.from_dlpack(x),
    "pickle": lambda x: pickle.dumps(x),
    "masked": lambda x: ga.add(x, np.ma.ones(2)),
    "device": lambda x: x.to_device("cpu"),
    "kernel": lambda x: doubled(x, ga.empty(2), over=2),
}


@pytest.mark.filterwarnings("ignore::garray.HostFallbackWarning")
@pytest.mark.parametrize("name", LEAKS)
def test_value_that_would_lose_its_gradient_raises_and_names_the_line(name):
    code = LEAKS[name].__code__
    line = code.co_firstlineno + (code.co_name != "<lambda>")
    with pytest.raises(TypeError, match=rf"test_transforms.py:{line}\b"):
        ga.grad(lambda x: [LEAKS[name](x * 2), x.sum()][1])(ga.ones(2))
    equal(ga.grad(lambda x: [LEAKS[name](ga.stop_gradient(x)), x.sum()][1])(ga.ones(2)), 1)


def test_write_of_one_element_into_numpy_raises():
    with pytest.raises((TypeError, ValueError)) as caught:
        ga.grad(lambda x: np.zeros(2).__setitem__(0, x))(1.0)
    assert "lose its gradient" in str(caught.value.__cause__ or caught.value)


def test_kernel_raises_where_it_is_compiled(device):
    with pytest.raises(TypeError, match="custom_vjp"):
        ga.grad(lambda x: doubled(x, ga.empty(2), over=2))(ga.ones(2))


def test_looking_at_a_value_is_allowed():
    seen = []

    def f(x):
        seen.extend([bool(x), int(x), round(x), f"{x:.1f}", str(x), repr(x * ga.ones(1)), float(ga.floor(x))])
        with ga.check_numbers():
            return x * x

    assert ga.grad(f)(2.5) == 5
    assert seen == [True, 2, 2, "2.5", "2.5", repr(ga.full(1, 2.5)), 2]


@pytest.mark.filterwarnings("ignore::garray.HostFallbackWarning")
def test_operation_with_no_rule_is_harmless_if_it_has_no_effect():
    equal(ga.grad(lambda x: (x * ga.stop_gradient(ga.poly(x))[1]).sum())(ga.ones(2)), -2)


def test_index_out_of_range_raises_when_the_gradient_is_read():
    g = ga.grad(lambda x: x[ga.asarray(np.array([0, 7]))].sum())(ga.ones(3))
    with pytest.raises(IndexError):
        g.get()


@pytest.mark.parametrize(
    ("f", "argument", "message"),
    [
        (ga.sin, 1, "floats"),
        (ga.sin, "1", "not by a str"),
        (ga.sum, np.ma.ones(2), "not by a MaskedArray"),
        (ga.sin, np.ones(2), r"shape \(2,\)"),
        (ga.argmax, np.ones(2), "int64"),
        (lambda x: (x, x), 1.0, "has_aux"),
        (lambda x: None, 1.0, "several or none"),
        (lambda x: x * 1j, 1.0, "real"),
    ],
)
def test_wrong_use_is_explained(f, argument, message):
    with pytest.raises(TypeError, match=message):
        ga.grad(f)(argument)


def test_function_that_ignores_its_argument_has_a_gradient_of_zero():
    assert ga.value_and_grad(lambda x: 3.0)(1.0) == (3, 0)


def test_values_are_ordinary_again_after_an_error():
    kept = []
    with pytest.raises(ZeroDivisionError):
        ga.grad(lambda x: [kept.append(x * x), 1 / 0])(3.0)
    assert float(kept[0] + 1) == 10


def test_threads_take_gradients_side_by_side():
    barrier, found = threading.Barrier(2), {}

    def f(x, k):
        barrier.wait(10)
        x = ga.checkpoint(lambda: x**k)()
        barrier.wait(10)
        return x.sum()

    def run(k):
        found[k] = ga.grad(f)(ga.full(1, 2.0, device="numpy"), k).item()

    threads = [threading.Thread(target=run, args=(k,)) for k in (2, 3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert found == {2: 4, 3: 12}
