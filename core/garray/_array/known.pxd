cimport cython

from garray._array.array cimport Fields, new_array
from garray._record.layout cimport Layout
from garray._record.tape cimport Tape
from garray._record.tapes cimport tape_of
from garray._run.entries cimport Storage

cdef frozenset _SCALARS, _NUMBERS
cdef dict _NUMBER_LAYOUTS
cdef object _garray, _float64, _complex128

@cython.locals(number=Fields)
cpdef known_number(value, bint of_doubles, Tape tape=*)

cpdef bint is_double(number) except -1

@cython.locals(x=Fields)
cpdef unwrapped(value)

@cython.locals(array=Fields, storage=Storage)
cdef _holding(contents, Layout layout, Tape tape)

@cython.locals(x=Fields, numbers=list, tape=Tape, of_doubles=bint)
cpdef of_numbers(function, tuple operands)
