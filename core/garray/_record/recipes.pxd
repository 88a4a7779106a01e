cimport cython

from garray._plan.families cimport Family
from garray._record.layout cimport Layout, layout_of, outline_of
from garray._run.entries cimport Operation

cdef class Recipe(Operation):
    cdef public Layout layout
    cdef public Py_ssize_t checks
    cdef public object scalar_dtypes, low, high, tiny

@cython.locals(start=Py_ssize_t, rank=Py_ssize_t, recipe=Recipe)
cpdef Recipe _resized(Recipe model, list numbers)

cdef class Recipes:
    cdef readonly dict exact, families
    cdef set _makers
    cdef object _require

    @cython.locals(family=Family, found=tuple, sizes=list)
    cpdef Recipe find(self, tuple key)

    cpdef keep(self, tuple key, recipe)

@cython.locals(parts=list, layout=Layout)
cdef tuple _outlined(tuple key, list sizes)
