"""Reduce four times more data than two workers may hold, and do it again while one of them is killed."""

import argparse
import os
import signal
import time

import dask
import dask.array as da
import numpy as np
from distributed import Client

import garray as ga
import garray.dask

WORKERS, CHUNKS, COLUMNS = 2, 64, 256


def load(block_id: tuple[int, int], rows: int) -> np.ndarray:
    """Stands in for reading a file."""
    return np.random.default_rng(block_id[0]).random((rows, COLUMNS), np.float32)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--mib", type=int, default=32, help="each worker's GARRAY_MEMORY_LIMIT")
    options = parser.parse_args()
    ga.set_device(options.device)
    limit = options.mib * 2**20
    rows = 4 * WORKERS * limit // (CHUNKS * COLUMNS * 4)

    on_host = da.map_blocks(load, rows=rows, chunks=((rows,) * CHUNKS, (COLUMNS,)), meta=np.empty((0, 0), np.float32))
    x = on_host.to_backend("garray")
    result = np.sqrt(x * x + 1).mean(axis=0)
    expected = np.mean([np.hypot(load((k, 0), rows), 1, dtype=float).mean(axis=0) for k in range(CHUNKS)], axis=0)

    dask.config.set({"distributed.comm.timeouts.connect": "5s"})  # how long a worker keeps calling a dead one
    cluster = garray.dask.local_cluster([options.device] * WORKERS, memory_limit=limit)
    with cluster, Client(cluster) as client:
        np.testing.assert_allclose(result.compute().get(), expected, rtol=1e-5)
        print(f"{x.nbytes // 2**20} MiB on {WORKERS} workers of {options.mib} MiB each: matches NumPy")

        while any(client.has_what().values()):  # so that nothing is left of the first run
            time.sleep(0.05)
        victim, process = next(iter(client.run(os.getpid).items()))
        future = client.compute(result)
        while not client.has_what()[victim] and not future.done():
            time.sleep(0.005)
        on_the_way = not future.done()
        os.kill(process, getattr(signal, "SIGKILL", signal.SIGTERM))
        np.testing.assert_allclose(future.result().get(), expected, rtol=1e-5)
        print(f"with a worker killed {'on the way' if on_the_way else 'at the end'}: matches NumPy")


if __name__ == "__main__":
    main()
