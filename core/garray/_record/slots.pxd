cimport cython

cdef long long _SLOTS, _WAYS, _DIGEST

@cython.final
cdef class _Slot:
    cdef public long long digest
    cdef public object value

@cython.final
cdef class Slots:
    cdef list _slots
    cdef Py_ssize_t _turn

    @cython.locals(first=Py_ssize_t, place=Py_ssize_t, slot=_Slot)
    cpdef get(self, long long digest)

    @cython.locals(first=Py_ssize_t, place=Py_ssize_t, slot=_Slot)
    cpdef put(self, long long digest, value)

cdef Py_ssize_t _first(long long digest) noexcept
cpdef long long mixed(long long digest, part)

@cython.locals(place=Py_ssize_t)
cpdef bint same(tuple these, tuple those) except -1
