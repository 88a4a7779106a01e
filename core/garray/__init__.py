"""garray: plain NumPy code, fused and run on CUDA, on OpenCL or in simulation."""

from garray import random
from garray._array import indexing as _indexing
from garray._array.array import garray
from garray._array.coercion import asarray, asnumpy
from garray._array.transfer import HostFallbackWarning
from garray._debug.conversion import ImplicitConversionWarning, implicit_conversion
from garray._debug.memory import memory_holders, set_memory_limit, track_memory
from garray._debug.numbers import BadNumberError, check_numbers, set_number_check
from garray._functions.arithmetic import *
from garray._functions.comparisons import *
from garray._functions.complex_numbers import *
from garray._functions.constants import *
from garray._functions.creation import *
from garray._functions.datatypes import *
from garray._functions.floating import *
from garray._functions.joining import *
from garray._functions.logic import *
from garray._functions.mathematical import *
from garray._functions.matrices import *
from garray._functions.printing import *
from garray._functions.products import *
from garray._functions.ranges import *
from garray._functions.reductions import *
from garray._functions.repeating import *
from garray._functions.selecting import *
from garray._functions.shape import *
from garray._functions.sorting import *
from garray._functions.special import *
from garray._functions.ufunc import *
from garray._runtime.devices import Device, device, devices, set_device
from garray._runtime.insight import Stats, flush, free_cache, stats, status, synchronize
from garray._runtime.profile import Profile, profile
from garray.backend import BackendUnavailableError, CompilationError

ndarray = garray
