"""The interface of Tijmen Tieleman's gnumpy (2010), on garray. `docs/gnumpy.md` says what differs."""

import sys
from collections.abc import Callable

from garray import BadNumberError
from gnumpy._array import garray as garray
from gnumpy._boards import GnumpyGpuUnavailableException as GnumpyGpuUnavailableException, usingGpu as usingGpu
from gnumpy._creation import *
from gnumpy._functions import *
from gnumpy._reports import *
from gnumpy._settings import SettableModule

newaxis = None
GnumpyNumberTypeException = BadNumberError

board_id_to_use: int | Callable[[], int] | None = None
"""Which GPU to use, read when the first array is made. None takes the one with most free memory."""
max_memory_usage: float = float("inf")
track_memory_usage: bool = False
expensive_check_probability: float = 1
acceptable_number_types: str | float = "anything goes"
"""Or `"no nans"`, `"no nans or infs"`, or the largest magnitude allowed."""

sys.modules[__name__].__class__ = SettableModule
del sys, Callable, BadNumberError, SettableModule
