cimport cython

from garray_run._devices cimport Tier, Tiers

cdef double _SHARE_ON_CPU, _RECORDING, _LAUNCH, _WAIT, _A_BYTE_MOVED, _AHEAD, _CLEAR_SHARE, _DECORATED
cdef int _REVIEW, FUSES, NUMPY_ONLY
cdef Tiers tiers

@cython.final
cdef class Ledger:
    cdef public bint forced, draws_on_device
    cdef public int operations_ahead
    cdef readonly double work, on_cpu, on_gpu, repeats
    cdef readonly long long operations, offloads, engines_own
    cdef readonly Tier tier
    cdef readonly object engine
    cdef double _cost, _least_on_cpu, _least_on_gpu, _last_saving, _last_bytes
    cdef double _expected, _earned, _balance, _spent, _invested
    cdef int _unreviewed

    @cython.locals(saving=double, on_cpu=double, on_gpu=double)
    cpdef credit(self, int where, long long size, double nbytes, double cost)

    cdef double _repeats_on_cpu(self) noexcept
    cpdef expect_more_calls(self)
    cpdef add_launch(self)
    cpdef end_chain(self)
    cpdef interrupt(self)
    cpdef expect(self, double on_cpu, double on_gpu, double operations)

    @cython.locals(saving=double)
    cpdef offloaded(self, double cost)

@cython.locals(beyond_cache=double)
cpdef double cost_of(double weight, long long size, double nbytes) noexcept
