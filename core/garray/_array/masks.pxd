cimport cython

from garray._array.array cimport Fields, array_on
from garray._array.copies cimport copy_as
from garray._record.tape cimport Tape
from garray._run.entries cimport Storage, new_storage

cdef class Predicate:
    cdef public object stamp, indices, may_narrow, _ranks, _within

@cython.locals(storage=Storage)
cdef Predicate _predicate_of(Fields mask)

cdef class Selected:
    cdef public Fields values, mask
    cdef public Predicate predicate
    cdef public object result, narrower
    cdef public Py_ssize_t depth, cost
    cdef object __weakref__

    @cython.locals(tape=Tape, array=Fields)
    cpdef array(self)

    @cython.locals(tape=Tape)
    cpdef apply(self, function, how, operands, out)

    @cython.locals(other=Selected, values=Fields, whole=list, depth=Py_ssize_t, cost=Py_ssize_t)
    cpdef _apply(self, function, how, operands, out)

@cython.locals(array=Fields, selected=Selected)
cdef Selected _open(x)

cdef bint _is_cheap(cost, Fields values, Fields mask) except -1

@cython.locals(tape=Tape, shape=tuple)
cdef bint _can_wait(Fields x, Fields mask) except -1

@cython.locals(whole=Selected, by=Selected)
cpdef select(Fields x, Fields mask)

@cython.locals(selected=Selected)
cpdef assign_selected(Fields x, Fields mask, values)
