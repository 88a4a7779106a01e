"""What products and library routines cost, and the trip through the host where a device has no routine."""

import numpy as np
import pytest

import garray as ga
from garray_numpy._device import NumpyDevice

pytestmark = pytest.mark.usefixtures("simulation")


@pytest.mark.parametrize(
    "product",
    [
        lambda a, stack: a.T @ a,
        lambda a, stack: a[:, 1:3] @ a[:2],
        lambda a, stack: stack @ a.T,
        lambda a, stack: a.T @ stack,
        lambda a, stack: ga.dot(a, a[0]),
        lambda a, stack: ga.vdot(a + 1, a),
        lambda a, stack: ga.einsum("bij,bkj->bki", stack, stack),
        lambda a, stack: ga.einsum("ij,ij->i", a + 1, a),
    ],
)
def test_a_product_of_views_is_one_launch(product):
    a, stack = ga.asarray(np.ones((4, 5), np.float32)), ga.asarray(np.ones((3, 4, 5), np.float32))
    before = ga.stats().launches
    product(a, stack).get()
    assert ga.stats().launches - before == 1


def test_einsum_does_not_build_the_product_of_all_its_operands():
    """That has 200**5 elements."""
    a = ga.asarray(np.eye(200, dtype=np.float32))
    assert float(ga.einsum("ab,cd,bc,de,ea", a, a, a, a, a)) == 200


@pytest.mark.parametrize(
    "program",
    [
        lambda xp, a: xp.linalg.solve(a, a[0]),
        lambda xp, a: xp.linalg.slogdet(a)[1],
        lambda xp, a: xp.linalg.cholesky(a),
        lambda xp, a: xp.linalg.qr(a)[0],
        lambda xp, a: xp.linalg.eigh(a)[1],
        lambda xp, a: xp.linalg.eigvals(a),
        lambda xp, a: xp.linalg.svd(a)[2],
        lambda xp, a: xp.fft.irfft2(a, (3, 5), (0, 1)),
        lambda xp, a: xp.fft.ifft2(a),
        lambda xp, a: xp.fft.ihfft(a),
    ],
)
@pytest.mark.filterwarnings("ignore::garray.HostFallbackWarning")
@pytest.mark.parametrize("has_routines", [True, False])
def test_only_a_device_without_the_routine_makes_a_trip_and_just_one(program, has_routines, monkeypatch):
    monkeypatch.setattr(NumpyDevice, "has_routine", lambda *_: has_routines)
    host = np.float32([[4, 1], [1, 3]])
    before = ga.stats().host_fallbacks
    np.testing.assert_allclose(program(ga, ga.asarray(host)).get(), program(np, host), atol=1e-6, strict=True)
    assert ga.stats().host_fallbacks - before == (not has_routines)
