cimport cython

from garray._record.cuts cimport Cuts
from garray._record.recipes cimport Recipe, Recipes
from garray._run.backlog cimport Backlog
from garray._run.entries cimport Entry, Storage, new_entry
from garray._run.interrupts cimport undisturbed
from garray._run.runner cimport Runner
from garray._runtime.memory cimport Memory

cdef int _COMPILED

@cython.final
cdef class Tape:
    cdef readonly object claim, name, device, lock, faults
    cdef readonly Cuts cuts
    cdef readonly bint is_draft
    cdef readonly Memory memory
    cdef readonly Backlog backlog
    cdef readonly Runner runner
    cdef readonly Recipes recipes
    cdef readonly list entries, postponed, recorders, upload_watchers, watchers
    cdef public object host_fallbacks, precision, before_running, run_shared
    cdef object _alone
    cdef Py_ssize_t _busy

    cdef _exclusively(self, function, tuple args)
    cpdef append(self, Recipe recipe, tuple storages, tuple offsets, tuple scalars)
    cpdef add(self, Entry entry)

    @cython.locals(storage=Storage, place=Py_ssize_t)
    cdef _add(self, Entry entry)

    cdef _running(self, function, tuple args)
    cpdef cut_if_due(self)
    cpdef download(self, Storage storage, start, data)

@cython.locals(storage=Storage)
cdef bint _is_shared(Entry entry) except -1
