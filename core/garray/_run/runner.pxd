cimport cython

from garray._plan.families cimport Family
from garray._run.entries cimport Block
from garray._run.interrupts cimport Hold
from garray._run.stages cimport Bound, Run, Stage
from garray._runtime.memory cimport Allocation, Memory

cdef Hold hold

cdef class _Code:
    cdef object load, begin, start, mask
    cdef Py_ssize_t numbers, scratch
    cdef tuple packed

cdef class _Launch:
    cdef _Code code
    cdef list numbers, scratch

cdef class Runner:
    cdef public object device, faults, wrap_launch, wrap_transfer
    cdef public Memory memory
    cdef public long long launches, bytes_uploaded, bytes_downloaded
    cdef public dict jobs

    @cython.locals(bound=Bound, stages=list, stage=Stage, place=Py_ssize_t, launch=_Launch, code=_Code, block=Block,
                   buffers=list, spare=dict, offsets=list, scratch=list, small=bint)
    cpdef execute(self, Run run)

    @cython.locals(place=Py_ssize_t, code=_Code)
    cdef _begin_compiling(self, Run run)

    @cython.locals(launch=_Launch)
    cdef _Launch _launch(self, Bound bound, Py_ssize_t place, list offsets)

    @cython.locals(family=Family, launch=_Launch, found=tuple, sizes=list)
    cdef _Launch _describe(self, Bound bound, Stage stage, bint aligned)

    cpdef provide(self, Block block, Allocation allocation)
    cpdef download(self, Block block, start, host)

@cython.locals(offsets=list, k=Py_ssize_t)
cdef list _offsets(Run run, Stage stage)
