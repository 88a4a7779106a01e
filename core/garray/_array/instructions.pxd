cimport cython

from garray._array.array cimport Fields, lies_apart, record
from garray._record.layout cimport Layout
from garray._record.recipes cimport Recipe
from garray._record.tape cimport Storage, Tape

cpdef Recipe cached(Tape tape, tuple key)

@cython.locals(layout=Layout, storage=Storage)
cpdef copy_as(Fields array, dtype=*, order=*, scalar=*)

@cython.locals(one=Layout, other=Layout)
cpdef bint is_same_view(Fields a, Fields b) except -1

@cython.locals(layout=Layout, storage=Storage, recipe=Recipe)
cpdef assign(Fields out, Fields source)

@cython.locals(layout=Layout, storage=Storage, recipe=Recipe)
cpdef fill(Fields out, value)
