"""The simulated device. Its buffers are arrays of bytes."""

from __future__ import annotations

import numpy as np

from garray.backend import DeviceInfo, Geometry, Job, Kernel, interpreted
from garray_numpy._host import HostDevice


class NumpyDevice(HostDevice):
    info = DeviceInfo(
        name="simulation",
        driver=f"NumPy {np.__version__}",
        priority=10,
        max_row_length=2**15,
        repeatable_scatters=True,
        ordered_products=2**62,
        store_cost=1,
        survives_fork=True,
        simulated=True,
        disjoint_views=True,
    )

    def prepare(self, kernel: Kernel, geometry: Geometry, aligned: bool) -> Job:
        return interpreted(kernel, geometry)
