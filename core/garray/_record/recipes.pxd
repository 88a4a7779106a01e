cimport cython

from garray._plan.families cimport Family
from garray._record.layout cimport Layout, layout_of, outline_of
from garray._record.slots cimport Slots, mixed, same
from garray._run.entries cimport Operation

@cython.final
cdef class Recipe(Operation):
    cdef public Layout layout
    cdef public Py_ssize_t checks
    cdef public object scalar_dtypes, low, high, tiny
    cdef tuple key
    cdef public long long seen

cdef tuple _part(list numbers, Py_ssize_t start, Py_ssize_t count)

@cython.locals(start=Py_ssize_t, rank=Py_ssize_t, recipe=Recipe)
cpdef Recipe _resized(Recipe model, list numbers)

@cython.final
cdef class Recipes:
    cdef readonly Slots exact
    cdef readonly dict calls, families
    cdef set _makers
    cdef object _require

    @cython.locals(digest=cython.longlong, recipe=Recipe, key=tuple)
    cpdef Recipe recall(self, maker, a, b)

    @cython.locals(digest=cython.longlong)
    cpdef Recipe find(self, tuple key)

    @cython.locals(recipe=Recipe, family=Family, found=tuple, sizes=list)
    cdef Recipe _find(self, tuple key, long long digest)

    cpdef keep(self, tuple key, value)

@cython.locals(parts=list, layout=Layout)
cdef tuple _outlined(tuple key, list sizes)
