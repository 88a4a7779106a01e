cimport cython

from garray._array.array cimport Fields
from garray._array.copies cimport assign, copy_as, fill
from garray._array.masks cimport assign_selected, select
from garray._array.views cimport basic_view
from garray._run.entries cimport Storage

cdef object _BOOL, _INT64, _garray, _GLOBALS, _STORE_SUBSCR

@cython.locals(items=tuple, view=Fields, storage=Storage)
cpdef get_item(Fields x, key)

@cython.locals(items=tuple, view=Fields, source=Fields)
cpdef set_item(Fields x, key, value)

cdef _refuse_shuffle()

cdef bint _is_mask(key) except -1

@cython.locals(items=tuple)
cdef tuple _items(key)

cdef bint _is_integer(item) except -1
