"""garray for Dask. Importing this makes garrays a kind of chunk; `docs/scaling.md` is the guide."""

from garray._interop.dask_arrays import Backend
from garray._interop.dask_workers import dask_setup, local_cluster

__all__ = ["Backend", "dask_setup", "local_cluster"]
