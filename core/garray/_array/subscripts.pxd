cimport cython

from garray._array.array cimport Fields
from garray._array.instructions cimport assign, copy_as, fill
from garray._array.masks cimport assign_selected, select
from garray._array.views cimport basic_view

@cython.locals(items=tuple, view=Fields)
cpdef get_item(Fields x, key)

@cython.locals(items=tuple, view=Fields)
cpdef set_item(Fields x, key, value)

@cython.locals(array=Fields)
cdef bint _is_mask(key) except -1

@cython.locals(items=tuple)
cdef tuple _items(key)

@cython.locals(array=Fields)
cdef bint _is_integer(item) except -1
