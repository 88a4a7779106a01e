cimport cython

from garray._record.recipes cimport Recipe, Recipes
from garray._run.backlog cimport Backlog
from garray._run.entries cimport Block, Token
from garray._run.interrupts cimport undisturbed
from garray._run.runner cimport Runner
from garray._runtime.memory cimport Memory

cdef int _COMPILED

cdef class Tape

@cython.final
cdef class Storage(Block):
    cdef readonly Tape tape
    cdef public object known, lasting_loan
    cdef public bint is_number, recorded
    cdef public long long writes

@cython.locals(storage=Storage)
cpdef Storage new_storage(Tape tape, nbytes)

@cython.final
cdef class Tape:
    cdef readonly object claim, name, device, lock, faults
    cdef readonly Memory memory
    cdef readonly Backlog backlog
    cdef readonly Runner runner
    cdef readonly Recipes recipes
    cdef readonly list entries, postponed, recorders, upload_watchers, watchers
    cdef public object host_fallbacks, precision, before_running, run_shared
    cdef public long long sights
    cdef set _cut_sites, _passed
    cdef object _allocated_at_last_look, _alone
    cdef Py_ssize_t _bound, _busy
    cdef bint _due, _drifting

    cdef _exclusively(self, function, tuple args)

    @cython.locals(recipe=Recipe)
    cpdef append(self, tuple entry)

    cpdef add(self, tuple entry)
    cpdef look(self, Recipe latest)

    @cython.locals(recipe=Recipe, storages=tuple, storage=Storage, place=Py_ssize_t)
    cdef bint _append_if_plain(self, tuple entry) except -1

    @cython.locals(recipe=Recipe, storages=tuple, storage=Storage, place=Py_ssize_t)
    cdef _append(self, tuple entry)

    @cython.locals(recipe=Recipe, storages=tuple, storage=Storage, out=Storage, memories=list)
    cdef bint _compute_on_host(self, tuple entry) except -1

    @cython.locals(recipe=Recipe, storages=list, offsets=list, storage=Storage, place=Py_ssize_t)
    cdef tuple _with_known_as_scalars(self, tuple entry)

    cdef _overflow(self, Recipe recipe)
    cdef _look_after(self, Py_ssize_t entries)
    cdef _running(self, function, tuple args)
    cpdef download(self, Storage storage, start, data)

@cython.locals(storage=Storage)
cdef bint _is_shared(tuple entry) except -1

@cython.locals(entry=tuple, recipe=Recipe, seen=dict, sizes=list, search=cython.longlong)
cdef bint _sizes_drift(list entries) except -1
