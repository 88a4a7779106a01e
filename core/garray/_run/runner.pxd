cimport cython

from garray._plan.families cimport Family
from garray._run.entries cimport Storage
from garray._run.interrupts cimport Hold
from garray._run.stages cimport Bound, Run, Stage
from garray._runtime.cache cimport Cache
from garray._runtime.memory cimport Allocation, Memory

cdef Hold hold
cdef object _SMALL_BYTES

cdef class _Code:
    cdef object load, begin, start
    cdef Py_ssize_t numbers, scratch, mask
    cdef tuple packed

cdef class _Launch:
    cdef _Code code
    cdef list numbers, scratch
    cdef bint is_long

@cython.final
cdef class Runner:
    cdef public object device, faults, wrap_launch, wrap_transfer
    cdef public Memory memory
    cdef public long long launches, jobs_described, bytes_uploaded, bytes_downloaded
    cdef public Cache jobs

    cdef _cast_doubt(self, Run run, Stage stage, list offsets)

    @cython.locals(bound=Bound, stages=list, stage=Stage, place=Py_ssize_t, launch=_Launch, code=_Code, storage=Storage,
                   buffers=list, spare=dict, offsets=list, scratch=list, small=bint, number=Py_ssize_t)
    cpdef execute(self, Run run)

    @cython.locals(place=Py_ssize_t, code=_Code)
    cdef _begin_compiling(self, Run run)

    @cython.locals(launch=_Launch, operand=Py_ssize_t, offset=cython.longlong)
    cdef _Launch _launch(self, Bound bound, Py_ssize_t place, list offsets)

    @cython.locals(family=Family, launch=_Launch, found=tuple, sizes=list, place=Py_ssize_t)
    cdef _Launch _describe(self, Bound bound, Stage stage, bint aligned)

    cpdef provide(self, Storage storage, Allocation allocation)
    cpdef download(self, Storage storage, start, host)

@cython.locals(offsets=list, k=Py_ssize_t, view=Py_ssize_t)
cdef list _offsets(Run run, Stage stage)
