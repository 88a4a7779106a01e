cimport cython

from garray._plan.families cimport Family
from garray._record.layout cimport Layout, layout_of, outline_of
from garray._run.entries cimport Operation

cdef long long _SLOTS, _DIGEST

@cython.final
cdef class Recipe(Operation):
    cdef public Layout layout
    cdef public Py_ssize_t checks
    cdef public object scalar_dtypes, low, high, tiny
    cdef tuple key
    cdef long long digest

cdef tuple _part(list numbers, Py_ssize_t start, Py_ssize_t count)

@cython.locals(start=Py_ssize_t, rank=Py_ssize_t, recipe=Recipe)
cpdef Recipe _resized(Recipe model, list numbers)

@cython.final
cdef class Recipes:
    cdef readonly list table
    cdef readonly Py_ssize_t count
    cdef readonly dict calls, families
    cdef set _makers
    cdef object _require

    cdef _empty_table(self)

    @cython.locals(slot=Py_ssize_t, recipe=Recipe, key=tuple)
    cpdef Recipe recall(self, maker, a, b)

    @cython.locals(digest=cython.longlong, slot=Py_ssize_t, recipe=Recipe, family=Family, found=tuple, sizes=list)
    cpdef Recipe find(self, tuple key)

    cpdef keep(self, tuple key, value)

cdef long long _mixed(long long digest, part)
cdef Py_ssize_t _slot(long long digest) except -1
cdef Py_ssize_t _next(Py_ssize_t slot) except -1

@cython.locals(place=Py_ssize_t)
cdef bint _same(tuple key, tuple other) except -1

@cython.locals(parts=list, layout=Layout)
cdef tuple _outlined(tuple key, list sizes)
