cimport cython

from garray_run._answers cimport Answer
from garray_run._native cimport size_of
from garray_run._callees cimport Callee, callee_of
from garray_run._calls cimport called, is_global, method_of
from garray_run._dispatch cimport Thread, between_turns, current, interrupt, reveal, settle, unsteady
from garray_run._heat cimport Heat
from garray_run._stints cimport Stint
from garray_run._ledger cimport Ledger
from garray_run._measures cimport form_of
from garray_run._operators cimport assigned, before_unpacking, indexed, is_plain_item, operated
from garray_run._values cimport Kinds, has_inert_attribute, is_shallow, largest, takes_attribute_inertly, walked_by

cdef Ledger ledger
cdef Kinds kinds
cdef long long FOREIGN, LARGE, _TRIAL, _LONGEST_TRIAL, _ELEMENTS_A_STEP, _LONGEST_REST, _SEARCHES, _CALLEES, _REMEMBERED
cdef double _CREDIT_A_STEP, _ON_NUMBERS, _ON_ELEMENT, _ON_VIEW, _ON_ARRAYS, _OWN_CALL, _A_PASS
cdef int VIEW, READY, REFUSED
cdef object FunctionType, MethodType, BuiltinFunctionType
cdef dict OPERATORS

@cython.final
cdef class Region:
    cdef readonly object builtins, endless
    cdef readonly Heat heat
    cdef public bint in_any_thread, has_been_cold
    cdef bint _was_hooked
    cdef public object on_cold, loop, _turn
    cdef object _functions
    cdef long long _steps, _entries, _rest, _searches, _patience, _offloads_at_review, _sampled, _unwatched, _wariness
    cdef double _work_at_review, _promise_at_review, _gap
    cdef public int operators

    @cython.locals(heat=Heat)
    cpdef bint admits(self, tuple arguments) except -1

    @cython.locals(heat=Heat)
    cpdef bint calls_hooked(self, tuple arguments) except -1

    @cython.locals(heat=Heat, thread=Thread, length=cython.longlong)
    cpdef turns(self, pattern, bint can_leave_early, iterator)

    cdef inline void _spend(self, double cost, double work) noexcept

    @cython.locals(pays=bint)
    cdef bint _stays(self) except -1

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

@cython.final
cdef class _Turns:
    cdef Region _region
    cdef object _pattern, _iterator, _steady
    cdef list _vectors
    cdef bint _is_foreign, _is_counted
    cdef long long _left, _done, _operations
    cdef double _work, _first_work, _first_gap, _on_cpu, _on_gpu

    @cython.locals(thread=Thread, region=Region, times=double, left=cython.longlong)
    cpdef _goes_on(self)

    cdef bint _is_sampled_whole(self, Region region, long long left) except -1
    cdef bint _turns_compiled(self, Heat heat, long long left) except -1
    cdef _watch(self, Thread thread, Region region)
    cdef double _times_as_much_left(self, Region region) except -1
