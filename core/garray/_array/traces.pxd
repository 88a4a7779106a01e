cimport cython

from garray._array.array cimport Fields, array_on, viewed
from garray._record.recipes cimport Recipe
from garray._record.tape cimport Tape
from garray._record.tapes cimport tape_of
from garray._run.entries cimport Entry, Storage, new_entry, new_storage

cdef object _garray, _TUPLE, _LIST, _SLICE, _AGAIN, _SEEN, _NEVER
cdef frozenset _CONSTANTS, _REALS
cdef Py_ssize_t _LONGEST_SEQUENCE, _PATIENCE, _REST

@cython.final
cdef class _Trace:
    cdef list made, entries, placeholders, results
    cdef object kind

    @cython.locals(storages=list, tokens=list, operands=list, results=list, x=Fields, storage=Storage, entry=Entry,
                   recipe=Recipe, offsets=tuple, scalars=tuple, place=Py_ssize_t)
    cdef replay(self, Tape tape, list arrays)

    @cython.locals(number=Py_ssize_t)
    cdef _actual(self, Fields x, list storages, list arrays)

@cython.final
cdef class Traced:
    cdef object _function
    cdef Py_ssize_t _misses
    cdef bint _writes

    @cython.locals(parts=list, arrays=list, tape=Tape, trace=_Trace)
    cdef _replayed(self, tuple args)

@cython.locals(x=Fields, place=Py_ssize_t)
cdef bint _describe(value, list parts, list arrays) except -1

@cython.locals(tape=Tape, x=Fields, first=Storage, storage=Storage)
cdef Tape _tape_of(list arrays, bint writes)
