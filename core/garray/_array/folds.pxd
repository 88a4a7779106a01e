cimport cython

from garray._array.array cimport Fields
from garray._array.instructions cimport record
from garray._record.layout cimport Layout

@cython.locals(layout=Layout)
cpdef fold(op, Fields x, axis=*, keepdims=*, dtype=*)
