"""Where the families meet: 0-d arrays used as Python numbers, and host data beside double precision."""

import math
from collections import deque

import numpy as np
import pytest

import garray as ga
from garray_conformance.oracle import agree
from garray_conformance.suite.functions.cases import INPUTS, each, same_error, same_result

pytestmark = pytest.mark.thorough

DOUBLES = np.array([0.1, 0.7, 1.3])
WHOLE = np.array([2, 7, 11])
THIRDS = [1 / 3, 2 / 3, 4 / 3]


def in_place_repeat(count):
    items = [0, 1]
    items *= count
    return items


@each(
    lambda xp, i: [0, 1] * i.max(),
    lambda xp, i: i.max() * (0, 1),
    lambda xp, i: in_place_repeat(i.max()),
    lambda xp, i: [0, 1] * xp.array(2),
    lambda xp, i: [0, 1] + i.max(),  # noqa: RUF005
    lambda xp, i: bytes(i),
    lambda xp, v: (v[0].is_integer(), v[1].is_integer()),
    lambda xp, i: xp.diag_indices(3, i.max()),
    lambda xp, i: xp.mgrid[0 : 1 : i.max() * 1j],
    lambda xp, i: xp.fft.fftfreq(i.max()),
    lambda xp, i, m: xp.fft.fftshift(m, i.min()),
    lambda xp, i, m: xp.cumulative_sum(m, axis=i.min(), include_initial=True),
    lambda xp: xp.bartlett(np.uint8(5)),
)
def test_scalars_serve_as_numbers(program):
    same_result(program)


def test_a_float_cannot_repeat_a_list():
    same_error(lambda xp, v: [0, 1] * v.max())


def test_trunc_takes_a_scalar():
    agree(lambda xp, d: math.trunc(-d[2]), DOUBLES)


@each(
    lambda xp, d, i: xp.sum(THIRDS, dtype=np.float64),
    lambda xp, d, i: xp.prod(THIRDS, out=d[0, ...]),
    lambda xp, d, i: xp.mean(THIRDS, dtype=np.float64),
    lambda xp, d, i: xp.mean(i, out=d[0, ...]),
    lambda xp, d, i: xp.std(i, out=d[0, ...]),
    lambda xp, d, i: xp.var(THIRDS, dtype=np.float64),
    lambda xp, d, i: xp.nanvar(d, ddof=0.1),
    lambda xp, d, i: xp.nansum(THIRDS, dtype=np.float64),
    lambda xp, d, i: xp.cumsum(THIRDS, out=d),
    lambda xp, d, i: xp.cumsum(d.astype(np.float32), out=d),
    lambda xp, d, i: xp.add.accumulate(d.astype(np.float32), out=d),
    lambda xp, d, i: xp.add.reduce(THIRDS, dtype=np.float64),
    lambda xp, d, i: xp.add.outer(THIRDS, THIRDS, dtype=np.float64),
    lambda xp, d, i: xp.median(THIRDS, out=d[0, ...]),
    lambda xp, d, i: xp.concatenate([THIRDS, THIRDS], dtype=np.float64),
    lambda xp, d, i: xp.vstack([THIRDS], dtype=np.float64),
    lambda xp, d, i: xp.matmul(THIRDS, THIRDS, dtype=np.float64),
    lambda xp, d, i: xp.einsum("i->", THIRDS, dtype=np.float64),
    lambda xp, d, i: xp.trace([THIRDS], dtype=np.float64),
    lambda xp, d, i: xp.clip(THIRDS, 0, 1, dtype=np.float64),
    lambda xp, d, i: xp.divide(i, 3, out=d),
    lambda xp, d, i: xp.multiply(i, 0.1, out=d),
    lambda xp, d, i: xp.sqrt(i, out=d),
    lambda xp, d, i: xp.add(0.1, 0.3, out=d),
    lambda xp, d, i: xp.cov(THIRDS, dtype=np.float64),
    lambda xp, d, i: xp.cov(i, aweights=d),
    lambda xp, d, i: xp.gradient(i, d),
    lambda xp, d, i: xp.gradient(d, i),
    lambda xp, d, i: xp.add([d[0]], THIRDS),
    lambda xp, d, i: xp.concatenate([[d[0]], THIRDS]),
    lambda xp, d, i: xp.r_[d, 0:1:4j, 0:0.3:0.1],
    lambda xp, d, i: xp.mgrid[d[0] : 1 : 2j, 0:1:4j],
    lambda xp, d, i: xp.interp(i, [3, 10], [0, 1], left=d[0]),
    lambda xp, d, i: xp.diff(THIRDS, prepend=d),
    lambda xp, d, i: xp.trapezoid(THIRDS, dx=d[0]),
    lambda xp, d, i: xp.histogramdd(d[:, None], [[0, 1, 4]], density=True)[0],
)
def test_double_precision_in_any_argument_is_kept(program):
    agree(program, DOUBLES, WHOLE, rtol=1e-14)


def test_the_class_can_be_subscripted_in_annotations():
    assert ga.ndarray[tuple[int], np.dtype[np.float32]].__origin__ is ga.ndarray


@each(
    lambda xp, t: t.std(),
    lambda xp, t: xp.var(t.astype(np.int32), 0, ddof=1),
    lambda xp, t: xp.nanvar(-t, 1, keepdims=True),
    lambda xp, t: xp.var(xp.where(t % 2 == 0, t, -(2**62)), where=t % 2 == 0),
    lambda xp, t: xp.var(xp.where(t % 2 == 0, 2**31 - 1, -(2**31)).astype(np.int32)),
    lambda xp, t: xp.cov(t),
    lambda xp, t: xp.corrcoef(t, t[:, 0] - t[:, 2], rowvar=False),
)
def test_large_integers_keep_their_spread(program):
    agree(program, 1_700_000_000 + np.array([[3, 0, 8], [4, 9, 2], [1, 2, 6]]), rtol=1e-5)


@each(
    lambda xp, m: xp.sort(m, 0),
    lambda xp, m: xp.sort(m.T),
    lambda xp, m: xp.argsort(m, 0),
    lambda xp, m: xp.cumsum(m.T, 0),
    lambda xp, m: xp.fft.fft2(m),
    lambda xp, m: xp.fft.irfft(m, axis=0),
)
@pytest.mark.filterwarnings("ignore::garray.HostFallbackWarning")
def test_a_write_through_ravel_reaches_a_result_just_when_it_does_in_numpy(program):
    def written(xp, m):
        result = program(xp, m)
        result.ravel()[1] = 99
        return result

    agree(written, INPUTS["m"], rtol=1e-5, atol=1e-5)


def test_a_deque_is_taken_as_a_list_is():
    agree(lambda xp, v: (xp.asarray(deque([0.5, 1.0])), xp.mean(deque(v[:2]))), INPUTS["v"])


def test_masked_ufunc_of_integers_fills_a_double_output_with_doubles():
    agree(lambda xp, out, whole: xp.divide(whole, 3, out=out, where=whole > 2), DOUBLES, WHOLE)


def test_logspace_keeps_the_precision_of_its_base():
    agree(lambda xp, base: xp.logspace(0.1, 2, 7, base=base + 1), DOUBLES, rtol=1e-14)
    agree(lambda xp, base: xp.logspace(0, 2, 7, base=base + 1), DOUBLES, rtol=1e-14)
