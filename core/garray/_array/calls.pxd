cimport cython

from garray._array.array cimport Fields, array_on, replayed, viewed
from garray._array.known cimport of_numbers
from garray._record.layout cimport Layout
from garray._record.recipes cimport Recipe
from garray._record.tape cimport Storage, Tape, new_storage
from garray._record.tapes cimport tape_of

cdef object _garray, _NAMED, _TUPLE, _LIST, _SLICE, _AGAIN
cdef frozenset _CONSTANTS, _REALS
cdef Py_ssize_t _LONGEST_SEQUENCE, _PATIENCE, _REST

cdef class Ufunc:
    cdef object _name
    cdef Py_ssize_t _operands
    cdef readonly object _model

@cython.final
cdef class _Transcript:
    cdef list made, entries, results
    cdef object kind

    @cython.locals(storages=list, tokens=list, operands=list, given=Py_ssize_t, x=Fields, storage=Storage, entry=tuple,
                   recipe=Recipe, numbers=tuple, offsets=tuple, scalars=tuple, place=Py_ssize_t, number=Py_ssize_t)
    cpdef replay(self, Tape tape, list arrays)

@cython.final
cdef class Transcribed:
    cdef object _function
    cdef tuple _defaults
    cdef dict _default_options
    cdef Py_ssize_t _misses
    cdef bint _writes

    @cython.locals(parts=list, arrays=list, given=Py_ssize_t, place=Py_ssize_t, tape=Tape, transcript=_Transcript)
    cdef _looked_up(self, tuple args, dict options)

@cython.locals(x=Fields, place=Py_ssize_t)
cdef bint _describe(value, list parts, list arrays) except -1

@cython.locals(x=Fields, place=Py_ssize_t)
cdef bint _describe_target(list parts, list arrays) except -1

@cython.locals(tape=Tape, x=Fields)
cdef Tape _tape_of(list arrays)

@cython.locals(number=Py_ssize_t)
cdef _result(tuple described, list storages, list arrays)
