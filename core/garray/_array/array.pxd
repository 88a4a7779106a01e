cimport cython

from garray._record.layout cimport Layout, layout_of
from garray._run.entries cimport Storage, new_storage
from garray_run._native cimport instance_of

cdef object _garray, _REALS

cdef class Fields:
    cdef public Storage _raw_storage
    cdef public Layout _raw_layout
    cdef public object _offset, _base, _token, _selected, _predicate, _number
    cdef object __weakref__

    @cython.final
    cdef _settle(self, selected)

    @cython.final
    cdef Storage _get_storage(self)

    @cython.final
    cdef Layout _get_layout(self)

@cython.locals(array=Fields)
cpdef array_on(Storage storage, Layout layout, offset, base)

cpdef viewed(Fields x, Layout layout, shift)
cpdef new_array(tape, Layout layout)

@cython.locals(layout=Layout, storage=Storage)
cpdef host_copy(Fields x)

cdef _lone(Fields x)
