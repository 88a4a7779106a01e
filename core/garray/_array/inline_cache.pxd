cimport cython

from garray._array.array cimport Fields, array_on
from garray._array.instructions cimport lies_apart, record
from garray._array.known cimport of_numbers, unwrapped
from garray._record.layout cimport Layout
from garray._record.recipes cimport Recipe
from garray._record.tape cimport Tape
from garray._run.entries cimport Storage, new_storage

cdef object _garray, _float64, _int64

cdef class Ufunc:
    cdef object _name
    cdef Py_ssize_t _operands
    cdef readonly object _model

@cython.locals(x=Fields, key=list)
cpdef tuple elementwise_key(name, tuple operands, out)

@cython.locals(x=Fields, tape=Tape, target=Storage, storage=Storage, recipe=Recipe, storages=tuple, offsets=tuple,
               numbers=tuple)
cpdef try_elementwise(name, tuple operands, out=*)

@cython.locals(x=Fields, y=Fields, tape=Tape, recipe=Recipe, source=Storage, storage=Storage, layout=Layout)
cpdef try_binary(name, a, b)

cpdef bint needs_no_conversion(Recipe recipe, number) except -1
