cimport cython

from garray._run.entries cimport Entry

cdef class Stage:
    cdef public Py_ssize_t start, stop, axes
    cdef public bint displaced, checks, repeatable
    cdef public tuple outline, storages, views, scalars, renews, releases, writes
    cdef public object jobs, step

cdef class Staged:
    cdef public list stages
    cdef public object kept
    cdef public bint renewable

cdef class Bound:
    cdef public Staged staged
    cdef public list numbers, launches, places
    cdef public object plan
    cdef public Bound renewed

cdef class Run:
    cdef public list entries, storages, offsets, scalars
    cdef public Bound bound
    cdef public dict doubts
    cdef public Py_ssize_t done

@cython.locals(run=Run, entry=Entry, place=Py_ssize_t)
cpdef Run run_of(list entries)
