cimport cython

from garray._plan.families cimport Family
from garray._record.layout cimport Layout, layout_of, outline_of
from garray._run.entries cimport Operation
from garray._runtime.cache cimport Cache

@cython.final
cdef class Recipe(Operation):
    cdef public Layout layout
    cdef public Py_ssize_t checks
    cdef public object scalar_dtypes, low, high, tiny

@cython.locals(start=Py_ssize_t, rank=Py_ssize_t, recipe=Recipe)
cpdef Recipe _resized(Recipe model, list numbers)

@cython.final
cdef class Recipes:
    cdef readonly Cache exact, calls, families
    cdef object _require

    cpdef Recipe get(self, tuple key)

    @cython.locals(family=Family, found=tuple, sizes=list)
    cpdef Recipe find(self, tuple key)

@cython.locals(parts=list, layout=Layout)
cdef tuple _outlined(tuple key, list sizes)
