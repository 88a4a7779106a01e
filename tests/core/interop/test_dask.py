"""garrays as Dask's chunks, in one process and on a cluster."""

import importlib.metadata
import subprocess
import sys
from pathlib import Path

import dask
import dask.array as da
import numpy as np
import pytest
from dask.sizeof import sizeof
from dask.tokenize import tokenize
from distributed import Client, wait
from distributed.protocol import deserialize, serialize

import garray as ga
import garray.dask

HOST = np.random.default_rng(0).random((12, 8), np.float32)
pytestmark = pytest.mark.filterwarnings("error::garray.HostFallbackWarning")


@pytest.fixture(autouse=True)
def _in_simulation(monkeypatch):
    """Dask's threads do not inherit a `with device(...)` block."""
    monkeypatch.setattr(ga._runtime.devices, "_default", ga.device("numpy"))
    ga.flush()


@pytest.fixture(scope="module")
def cluster():
    with garray.dask.local_cluster(["numpy", "cpu"], memory_limit="4MiB") as started:
        yield started


@pytest.fixture
def client(cluster):
    with Client(cluster) as connected:
        yield connected


@pytest.mark.parametrize(
    "program",
    [
        lambda x: np.sin(x) * 2 + x.T.T,
        lambda x: x.sum(),
        lambda x: x.mean(axis=0),
        lambda x: x.std(axis=1),
        lambda x: np.nanmean(x),
        lambda x: x.max(axis=1),
        lambda x: x.argmin(axis=0),
        lambda x: x.cumsum(axis=0),
        lambda x: x.T @ x,
        lambda x: np.tensordot(x, x, (1, 1)),
        lambda x: np.einsum("ij,ij->i", x, x),
        lambda x: np.concatenate([x, x])[3:20:2],
        lambda x: x[[7, 0, 3]],
        lambda x: x[x > 0.5].sum(),
        lambda x: x.reshape(96),
        lambda x: np.where(x > 0.5, x, 0),
    ],
)
def test_chunks_stay_garrays(program):
    result = program(da.from_array(ga.asarray(HOST), chunks=(5, 4)))
    computed = result.compute()
    assert isinstance(computed, ga.garray)
    assert computed.dtype == result.dtype
    np.testing.assert_allclose(computed.get(), program(HOST), rtol=1e-5, strict=True)


def test_a_garray_operand_leaves_the_work_to_dask():
    x, lazy = ga.asarray(HOST), da.from_array(ga.asarray(HOST), chunks=5)
    for result in (x + lazy, lazy + x, np.add(x, lazy)):
        assert isinstance(result, da.Array)
        np.testing.assert_array_equal(result.compute(), 2 * HOST)


@pytest.mark.parametrize(
    ("name", "args"),
    [
        ("ones", [5]),
        ("zeros", [(3, 3)]),
        ("full", [5, np.float32(1.5)]),
        ("full", [5, 2]),
        ("arange", [5]),
        ("arange", [0, 2, 0.5]),
    ],
)
def test_creation_backend(name, args):
    with dask.config.set({"array.backend": "garray"}):
        lazy = getattr(da, name)(*args, chunks=2)
    computed, expected = lazy.compute(), getattr(ga, name)(*args)
    assert isinstance(computed, ga.garray)
    assert lazy.dtype == expected.dtype
    np.testing.assert_array_equal(computed.get(), expected.get(), strict=True)


@pytest.mark.parametrize("make", [da.random.default_rng, da.random.RandomState])
def test_random_chunks_differ_and_a_seed_repeats(make):
    with dask.config.set({"array.backend": "garray"}):
        first, again, other = (make(seed).normal(3, size=(2, 2000), chunks=(1, 2000)) for seed in (1, 1, 2))
    assert first.name == again.name != other.name
    x = first.compute()
    assert isinstance(x, ga.garray)
    assert x.dtype == first.dtype
    assert abs(x.mean() - 3) < 0.1
    assert not (x[0] == x[1]).any()
    assert (x == again.compute()).all()


def test_the_setting_alone_finds_the_backend():
    (entry,) = importlib.metadata.entry_points(group="dask.array.backends", name="garray")
    assert entry.load() is garray.dask.Backend


def test_to_backend_and_back():
    there = da.from_array(HOST, chunks=5).to_backend("garray")
    assert isinstance(there.compute(), ga.garray)
    back = there.to_backend("numpy").compute()
    assert type(back) is np.ndarray
    np.testing.assert_array_equal(back, HOST)


def test_token_follows_the_contents_and_size_the_bytes():
    x = ga.asarray(HOST)
    before = tokenize(x)
    assert before == tokenize(x.copy()) != tokenize(HOST)
    x[3, 3] = 5
    assert tokenize(x) != before
    assert sizeof(x) == HOST.nbytes


@pytest.mark.parametrize("view", [lambda a: a, lambda a: a.T, lambda a: a[::2], lambda a: a[:0], lambda a: a[1, 1]])
def test_serialization(view):
    header, frames = serialize(view(ga.asarray(HOST)), serializers=["dask"], on_error="raise")
    back = deserialize(header, frames)
    assert isinstance(back, ga.garray)
    assert ga.isscalar(back) == np.isscalar(view(HOST))
    np.testing.assert_array_equal(back.get(), view(HOST), strict=True)


def test_a_local_task_is_finished_before_the_next():
    first = dask.delayed(lambda: ga.ones(3) + 1)()
    assert dask.delayed(lambda x: ga.stats("numpy").pending)(first).compute() == 0
    with pytest.raises(IndexError):
        dask.delayed(lambda: ga.ones(3)[ga.asarray([5])])().compute()


def test_each_worker_has_its_device_and_limit(client):
    found = client.run(lambda: (ga.device().backend, ga.backend.settings().memory_limit))
    assert sorted(found.values()) == [("cpu", 2**22), ("numpy", 2**22)]
    assert all(address.startswith("tcp://127.0.0.1:") for address in [*found, client.scheduler.address])


def test_arrays_pass_between_workers(client):
    made = client.submit(lambda: ga.asarray(HOST), workers=[0])
    backend, x = client.submit(lambda x: (x.device.backend, x), made, workers=[1]).result()
    assert (backend, x.device) == ("cpu", "numpy")
    np.testing.assert_array_equal(x, HOST)


def test_errors_belong_to_their_task(client):
    flagged = client.submit(lambda: ga.ones(3)[ga.asarray([5])], workers=[0])
    too_large = client.submit(lambda: ga.ones(2**22), workers=[0])
    fine = client.submit(lambda: ga.ones(3) + 1, workers=[0])
    wait([flagged, too_large, fine])
    assert isinstance(flagged.exception(), IndexError)
    assert isinstance(too_large.exception(), MemoryError)
    assert set(client.run(lambda: ga.stats().pending).values()) == {0}
    assert fine.result().tolist() == [2, 2, 2]


def test_results_past_the_limit_spill(client):
    held = [client.submit(lambda k: ga.full(2**17, k, np.float32), k, workers=[0]) for k in range(16)]
    wait(held)
    assert [client.submit(lambda x: float(x[-1]), x, workers=[0]).result() for x in held] == list(range(16))


@pytest.mark.parametrize(("devices", "error"), [("numpy", TypeError), ([], ValueError), (["nonesuch"], ValueError)])
def test_bad_devices_start_nothing(devices, error):
    with pytest.raises(error):
        garray.dask.local_cluster(devices)


def test_example_survives_a_killed_worker():
    example = Path(__file__).parents[3] / "docs/examples/dask_cluster.py"
    done = subprocess.run([sys.executable, example], capture_output=True, text=True, timeout=300, check=False)
    assert done.returncode == 0, done.stderr
    assert done.stdout.splitlines() == [
        "256 MiB on 2 workers of 32 MiB each: matches NumPy",
        "with a worker killed on the way: matches NumPy",
    ]
