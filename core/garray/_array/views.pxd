cimport cython

from garray._array.array cimport new_array, viewed
from garray._array.instructions cimport assign, copy_as
from garray._record.layout cimport Layout, dense_strides, layout_of

@cython.locals(layout=Layout, sizes=tuple, steps=tuple, shape=tuple, strides=tuple, indexed=Py_ssize_t,
               ellipses=Py_ssize_t, axis=Py_ssize_t, shift=object)
cpdef basic_view(x, tuple items)

@cython.locals(layout=Layout, model=Layout, whole=Layout, shape=tuple, rank=Py_ssize_t)
cpdef joined(parts, axis)
