cimport cython

from garray._array.array cimport Fields, array_on, new_array
from garray._record.layout cimport Layout, layout_of
from garray._record.tape cimport Tape
from garray._run.entries cimport Storage
from garray_run._native cimport address_of, base_of, id_of, is_writeable, itemsize_of, kind_of, owns_data, references_to, size_of, walk_of

cdef object _ndarray, _empty
cdef dict _HELD
cdef Py_ssize_t _NO_HOLDERS, _FEW, _MOST_SPARE, _MOST_PINNED, _SMALLEST_SHARED, _FLOAT, _COMPLEX

@cython.final
cdef class Twin:
    cdef public object owner, extremes
    cdef public Fields array
    cdef Layout made_as
    cdef Py_ssize_t address
    cdef public bint is_stale, is_kept

    cdef Py_ssize_t holders(self) except -1
    cdef Py_ssize_t start(self) except -1

@cython.locals(twin=Twin)
cdef Twin _new_twin(owner, Fields array, bint is_stale)

@cython.locals(twin=Twin)
cdef Py_ssize_t _no_holders() except -1

cpdef owner_of(array)
cdef bint _is_alike(view, owner, Layout layout, Layout whole) except -1

@cython.final
cdef class Twins:
    cdef readonly Tape tape
    cdef readonly dict dtypes, by_owner
    cdef readonly bint is_on_host
    cdef Py_ssize_t pinned, _unpruned
    cdef dict _layouts, _rents
    cdef list _spare, _kept

    @cython.locals(layout=Layout)
    cpdef Layout layout(self, array)

    @cython.locals(twin=Twin)
    cpdef Twin find(self, array)

    @cython.locals(twin=Twin)
    cpdef Fields view(self, array, bint writing)

    @cython.locals(twin=Twin, layout=Layout, whole=Fields, offset=Py_ssize_t, spare=Py_ssize_t, itemsize=Py_ssize_t)
    cdef Fields _view(self, array, bint writing)

    cdef bint _shares(self, owner) except -1

    @cython.locals(twin=Twin, layout=Layout)
    cdef Twin _adopt(self, owner)

    @cython.locals(storage=Storage)
    cdef bint _share(self, Twin twin) except -1

    @cython.locals(twin=Twin, place=Py_ssize_t)
    cpdef add_result(self, Fields result, Layout layout, dtype, strides)

    cdef _add(self, Twin twin)
    cpdef tidy(self)

    @cython.locals(twin=Twin, dead=list, storage=Storage)
    cpdef prune(self)

    cpdef drop(self, Twin twin)

    @cython.locals(twin=Twin)
    cpdef drop_all(self)
