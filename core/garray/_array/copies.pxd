cimport cython

from garray._array.array cimport Fields, new_array, viewed
from garray._array.instructions cimport lies_apart, record
from garray._record.layout cimport Layout, layout_of
from garray._record.recipes cimport Recipe
from garray._record.tape cimport Tape
from garray._run.entries cimport Storage

@cython.locals(layout=Layout, storage=Storage, tape=Tape)
cpdef copy_as(Fields array, dtype=*, order=*, scalar=*)

@cython.locals(one=Layout, other=Layout)
cpdef bint is_same_view(Fields a, Fields b) except -1

@cython.locals(layout=Layout, given=Layout, storage=Storage, read=Storage, tape=Tape, recipe=Recipe)
cpdef assign(Fields out, Fields source)

@cython.locals(layout=Layout, storage=Storage, tape=Tape, recipe=Recipe)
cpdef fill(Fields out, value)

@cython.locals(layout=Layout, model=Layout, whole=Layout, place=Layout, shape=tuple, rank=Py_ssize_t)
cpdef joined(parts, axis)
