cimport cython

from garray_run._answers cimport Answer
from garray_run._native cimport size_of
from garray_run._callees cimport Callee, callee_of
from garray_run._calls cimport called, is_global, method_of
from garray_run._dispatch cimport Thread, current, interrupt, reveal, settle, unsteady
from garray_run._gates cimport Gate
from garray_run._turns cimport Turns
from garray_run._heat cimport Heat
from garray_run._stints cimport Stint
from garray_run._ledger cimport Ledger
from garray_run._measures cimport form_of
from garray_run._operators cimport assigned, before_unpacking, indexed, is_plain_item, operated
from garray_run._values cimport Kinds, has_inert_attribute, is_shallow, largest, takes_attribute_inertly, walked_by

cdef Ledger ledger
cdef Kinds kinds
cdef long long FOREIGN, LARGE, _LAST_COMPREHENSION, _SEARCHES
cdef double _ON_NUMBERS, _ON_ELEMENT, _ON_VIEW, _ON_ARRAYS, _OWN_CALL, _A_PASS
cdef int VIEW, READY, REFUSED
cdef object FunctionType, MethodType, BuiltinFunctionType
cdef dict OPERATORS

@cython.final
cdef class Region(Gate):
    cdef readonly object builtins, endless
    cdef public bint in_any_thread
    cdef public object on_cold
    cdef object _functions
    cdef long long _searches

    @cython.locals(heat=Heat, thread=Thread, length=cython.longlong)
    cpdef turns(self, pattern, bint can_leave_early, iterator)

    cdef inline void _spend(self, double cost, double work) noexcept

    @cython.locals(thread=Thread)
    cpdef truth(self, value)

    @cython.locals(thread=Thread)
    cpdef owner(self, value, name)

    @cython.locals(thread=Thread)
    cpdef assignee(self, value, name)

    @cython.locals(thread=Thread, work=double)
    cpdef binary(self, name, bint kept, a, b)

    @cython.locals(thread=Thread, work=double)
    cpdef item(self, bint kept, container, key)

    @cython.locals(thread=Thread, work=double)
    cpdef store(self, value, container, key)

    @cython.locals(callee=Callee, given=tuple, work=double)
    cpdef _callee(self, Thread thread, function, tuple args, dict options, bint kept)

    cpdef bint is_mask(self, key) except -1
    cdef _hooked(self, function, tuple args)

@cython.locals(size=cython.longlong)
cdef double _cost_of(a, b) except -1

@cython.final
cdef class _WholeCall:
    pass
