"""garray for Dask. Importing this makes garrays a kind of chunk; `docs/scaling.md` is the guide."""

from garray.dask._arrays import Backend
from garray.dask._workers import dask_setup, local_cluster

__all__ = ["Backend", "dask_setup", "local_cluster"]
