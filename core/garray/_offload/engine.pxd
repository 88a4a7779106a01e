cimport cython

from garray._array.array cimport Fields, host_copy, new_array
from garray._offload.outcomes cimport Outcome, Result
from garray._offload.twins cimport Twin, Twins, owner_of
from garray._record.layout cimport Layout
from garray._record.tape cimport Tape
from garray._run.entries cimport Entry, Storage
from garray._run.backlog cimport Backlog
from garray_run._native cimport base_of
from garray_run._callees cimport Callee

cdef object _ndarray, _garray, _empty, _NUMBERS, _INEXACT, _setitem
cdef int BROADCAST, DRAW, INDEXED, SHAPE, _MOST_SMALL

@cython.final
cdef class Engine:
    cdef readonly Tape tape
    cdef readonly Twins twins
    cdef readonly object name, unread, failure, objection, scalar_kind, replay
    cdef readonly bint survives_fork, shares_memory
    cdef Backlog _backlog
    cdef object _run, _apply, _compilations, _recording
    cdef dict _outcomes
    cdef bint _is_single
    cdef long long _small, _waits, _exposures, _exposures_before, _replayed_launches
    cdef readonly long long replayed_turns

    @cython.locals(measure=int, key=list, by_value=bint, operands=list, result=object, outcome=Outcome)
    cpdef _applied(self, Callee callee, tuple args, options, target)

    @cython.locals(operands=list, operand=Fields)
    cdef list _operands(self, values, list key, bint by_value, target)

    cdef Outcome _outcome(self, tuple key, Callee callee, tuple args, options, target)

    @cython.locals(storage=Storage)
    cdef _write(self, ours, list operands, named, target)

    @cython.locals(x=Fields, layout=Layout, is_new=bint)
    cdef Fields _conformed(self, result, Result wanted, list operands)

    @cython.locals(layout=Layout)
    cdef _kept(self, Fields x, Result wanted)

    @cython.locals(storage=Storage)
    cpdef fetch(self, Twin twin)

    @cython.locals(twin=Twin)
    cpdef bint reveal(self, value, bint writing) except -1

    @cython.locals(entry=Entry)
    cdef bint _is_pending_on(self, storage) except -1

    @cython.locals(twin=Twin)
    cpdef bint is_awaited(self, args, target) except -1

    @cython.locals(twin=Twin)
    cpdef settle(self)
