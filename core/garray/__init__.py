"""garray: plain NumPy code, fused and run on CUDA, on OpenCL or in simulation."""

import sys as _sys
import typing as _typing

import garray_run as _garray_run  # first, since it decides whether the hot path is loaded compiled

# isort: split
from garray import _binding, _namespace, fft as fft, lib as lib, linalg as linalg
from garray._array import indexing as _indexing
from garray._array.array import garray as garray
from garray._array.coercion import asarray as asarray, asnumpy as asnumpy
from garray._array.transfer import HostFallbackWarning as HostFallbackWarning
from garray._binding.pickling import _unpickle
from garray._debug.conversion import (
    ImplicitConversionWarning as ImplicitConversionWarning,
    implicit_conversion as implicit_conversion,
)
from garray._debug.memory import (
    memory_holders as memory_holders,
    set_memory_limit as set_memory_limit,
    track_memory as track_memory,
)
from garray._debug.numbers import (
    BadNumberError as BadNumberError,
    check_numbers as check_numbers,
    set_number_check as set_number_check,
)
from garray._debug.stats import Stats as Stats, stats as stats, status as status
from garray._functions import inspection as _inspection
from garray._functions.bitwise import *
from garray._functions.constants import *
from garray._functions.creation.arrays import *
from garray._functions.creation.grids import *
from garray._functions.creation.matrices import *
from garray._functions.creation.ranges import *
from garray._functions.datatypes import *
from garray._functions.errors import *
from garray._functions.functional.applying import *
from garray._functions.functional.vectorizing import *
from garray._functions.indexing.iterating import *
from garray._functions.indexing.selecting import *
from garray._functions.indexing.strides import *
from garray._functions.io.files import *
from garray._functions.io.printing import *
from garray._functions.linear_algebra.einsum import *
from garray._functions.linear_algebra.products import *
from garray._functions.logic.comparisons import *
from garray._functions.logic.truth import *
from garray._functions.manipulation.joining import *
from garray._functions.manipulation.padding import *
from garray._functions.manipulation.repeating import *
from garray._functions.manipulation.reshaping import *
from garray._functions.mathematical.arithmetic import *
from garray._functions.mathematical.calculus import *
from garray._functions.mathematical.complex_numbers import *
from garray._functions.mathematical.elementary import *
from garray._functions.mathematical.floating import *
from garray._functions.mathematical.nan_reductions import *
from garray._functions.mathematical.reductions import *
from garray._functions.mathematical.signals import *
from garray._functions.mathematical.special import *
from garray._functions.polynomials import *
from garray._functions.sets import *
from garray._functions.sorting import *
from garray._functions.statistics.averages import *
from garray._functions.statistics.histograms import *
from garray._functions.statistics.quantiles import *
from garray._functions.ufuncs.ufunc import *
from garray._interop.borrowing import from_dlpack as from_dlpack
from garray._interop.lending import as_native as as_native
from garray._record.tapes import flush as flush, free_cache as free_cache, synchronize as synchronize
from garray._runtime.devices import Device as Device, device as device, devices as devices, set_device as set_device
from garray.backend import BackendUnavailableError as BackendUnavailableError, CompilationError as CompilationError
from garray.linalg._fitting import polyfit as polyfit

ndarray = garray

__array_api_version__ = "2025.12"
__array_namespace_info__ = _inspection.NamespaceInfo
__version__: str

_binding.bind(_sys.modules[__name__])
_sys.meta_path.insert(0, _namespace.NumpysModules())

# Type checkers would take this `__all__` for an empty list, and `__getattr__` for leave to use any name.
if _typing.TYPE_CHECKING:
    from numpy import (
        char as char,
        datetime64 as datetime64,
        emath as emath,
        ma as ma,
        object_ as object_,
        polynomial as polynomial,
        rec as rec,
        str_ as str_,
        strings as strings,
        timedelta64 as timedelta64,
        typing as typing,
    )

    from garray import random as random
    from garray._debug.profile import Profile as Profile, profile as profile
    from garray._kernels.call import kernel as kernel
    from garray._kernels.expressions import atomic_add as atomic_add
    from garray_run._decorator import accelerate as accelerate

    # The gradients are built on this module's names, so it cannot import theirs.
    grad: _typing.Callable[..., _typing.Callable[..., _typing.Any]]
    value_and_grad: _typing.Callable[..., _typing.Callable[..., tuple[_typing.Any, _typing.Any]]]
    vjp: _typing.Callable[..., tuple[_typing.Any, ...]]
    stop_gradient: _typing.Callable[[_typing.Any], _typing.Any]
    custom_vjp: _typing.Callable[..., _typing.Any]
    checkpoint: _typing.Callable[[_typing.Callable[..., _typing.Any]], _typing.Callable[..., _typing.Any]]
else:
    __all__ = sorted(
        {name for name in globals() if not name.startswith("_")} - {"backend"}
        | _namespace.AT_FIRST_USE.keys()
        | _namespace.FROM_NUMPY
    )
    __dir__ = _namespace.names
    __getattr__ = _namespace.missing_attribute
