# cython: boundscheck=False, wraparound=False, binding=False
"""Runs compiled code, and does for it all that needs Python's or NumPy's headers.

Compiled code counts no references. Each object that it is given or makes is *held* here, until a *sweep* finds that no
variable in memory refers to it. Small arrays then go to a pool, and are used again.
"""

import sys
import time
import types

cimport cython
cimport numpy as np
from cpython.dict cimport PyDict_GetItem
from cpython.exc cimport PyErr_CheckSignals
from cpython.list cimport PyList_Append, PyList_GET_ITEM, PyList_GET_SIZE, PyList_SET_ITEM
from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.object cimport PyObject, PyTypeObject, Py_TYPE
from cpython.pycapsule cimport PyCapsule_GetPointer
from cpython.ref cimport Py_INCREF, Py_REFCNT, Py_XDECREF, Py_XINCREF
from cpython.sequence cimport PySequence_Fast_ITEMS
from cpython.tuple cimport PyTuple_GET_ITEM, PyTuple_GET_SIZE, PyTuple_New, PyTuple_SET_ITEM
from libc cimport math
from libc.stdlib cimport calloc, free, malloc, realloc
from libc.string cimport memcpy, memset

import numpy

np.import_array()

cdef extern from "machine.h":
    ctypedef union Word:
        long long i
        double d
        float f
        void* p
    ctypedef struct Bits:
        void* state
        double (*next_double)(void*) noexcept
    ctypedef struct Machine:
        Word *slots
        Word *values
        Word *top
        void** constants
        long long debt, calls_left, outcome, large, least_large
        char* data
        void* run
        void* (*fresh)(Machine*, int, const long long*, int) noexcept
        int (*call)(Machine*, int) noexcept
        int (*set_item)(Machine*, void*, long long) noexcept
        int (*append)(Machine*, void*) noexcept
        int (*swap)(Machine*, int, void*) noexcept
        int (*gauss)(Machine*, void*, Bits*) noexcept
        int (*python)(Machine*, int, long long) noexcept
        int (*pause)(Machine*, long long) noexcept
        void (*sweep)(Machine*) noexcept
        void (*miss)(Machine*, int, void*) noexcept
        void (*copy)(int, long long, const long long*, const long long*, char*, char*) noexcept
        double (*pow)(double, double) noexcept
        double (*fmod)(double, double) noexcept
    long long FULL_TANK

cdef extern from *:
    """
    #include <numpy/arrayscalars.h>
    #include <numpy/ufuncobject.h>
    #define NUMBER_IN(x) ((void*)&((PyDoubleScalarObject*)(x))->obval)
    #define UFUNC_LOOP(u, k) ((size_t)((PyUFuncObject*)(u))->functions[k])
    #define UFUNC_DATA(u, k) (((PyUFuncObject*)(u))->data ? (size_t)((PyUFuncObject*)(u))->data[k] : 0)
    #define DOT_OF(d) ((size_t)PyDataType_GetArrFuncs((PyArray_Descr*)(d))->dotfunc)
    #define HAS_WEAK_REFERENCES(a) (((PyArrayObject_fields*)(a))->weakreflist != NULL)
    #define DESCR_OF(a) ((PyObject*)PyArray_DESCR((PyArrayObject*)(a)))
    #define CLASS_OF(a) ((PyObject*)PyArray_DESCR((PyArrayObject*)(a))->typeobj)
    #define VERSION_OF(x) (Py_TYPE(x)->tp_version_tag)
    #if PY_VERSION_HEX < 0x030C0000
    #define CALLS_LEFT (PyThreadState_Get()->recursion_remaining)
    #define INTEGER_AT offsetof(PyVarObject, ob_size), offsetof(PyLongObject, ob_digit), 0
    #else
    #define CALLS_LEFT (PyThreadState_Get()->py_recursion_remaining)
    #define INTEGER_AT offsetof(PyLongObject, long_value.lv_tag), offsetof(PyLongObject, long_value.ob_digit), \\
        _PyLong_NON_SIZE_BITS
    #endif
    static const size_t LAYOUT[] = {
        offsetof(PyObject, ob_type), offsetof(PyVarObject, ob_size), offsetof(PyListObject, ob_item),
        offsetof(PyTupleObject, ob_item), offsetof(PyFloatObject, ob_fval), INTEGER_AT, sizeof(digit)};
    #define NEW_SCALAR(kind) (((PyTypeObject*)(kind))->tp_alloc((PyTypeObject*)(kind), 0))
    #define NEW_ARRAY(descr, rank, shape, strides, data, flags) \\
        (Py_INCREF(descr), \\
         PyArray_NewFromDescr(&PyArray_Type, (PyArray_Descr*)(descr), rank, shape, strides, data, flags, NULL))
    """
    int CALLS_LEFT
    void* NUMBER_IN(object)
    size_t UFUNC_LOOP(object, int)
    size_t UFUNC_DATA(object, int)
    size_t DOT_OF(object)
    bint HAS_WEAK_REFERENCES(PyObject*)
    PyObject* DESCR_OF(PyObject*)
    PyObject* CLASS_OF(object)
    unsigned VERSION_OF(object)
    const size_t* C_LAYOUT "LAYOUT"
    object NEW_SCALAR(object)
    object NEW_ARRAY(object, int, np.npy_intp*, np.npy_intp*, void*, int)
    PyObject* PyFunction_GET_CODE(object)
    PyObject* PyFunction_GET_GLOBALS(object)
    PyObject* PyFunction_GET_DEFAULTS(object)
    PyObject* PyFunction_GET_CLOSURE(object)
    PyObject* PyMethod_GET_FUNCTION(object)
    PyObject* PyMethod_GET_SELF(object)
    PyObject* PyCell_GET(object)
    int PyUnicode_Compare(PyObject*, PyObject*)
    unsigned PyUnicode_ReadChar(PyObject*, Py_ssize_t)
    int PyCell_Set(object, object) except -1
    object PyObject_Vectorcall(object, PyObject**, size_t, PyObject*)

cdef enum:
    NUMBER, KNOWN, ARRAY, OBJECT, ANYTHING, FUNCTION, SOURCE, RECORD
cdef enum:
    ATTRIBUTE, CELL, ITSELF
cdef enum:
    READS, ACTS, ADVANCES
cdef enum:
    UNKNOWN, NO, YES
cdef enum:
    MOST_AXES = 6
    MOST_WORDS = 80
    POOLS = 61
    POOL_DEPTH = 256
    LARGEST_POOLED = 1 << 18
    MOST_POOLED = 1 << 22
    LARGE = 16384
    RETURNED = -2
    RETURN = 3
    STATEMENT = 1500
    SWAP = 40
    CALL = 40
    OPERAND = 35
    MOST_CALLS = 4000
    SPARE_FRAMES = 40
    BORROWED_DRAWS = 256

REFUSED = -3
LAYOUT = {
    name: C_LAYOUT[place]
    for place, name in enumerate((
        "TYPE_AT", "LENGTH_AT", "LIST_ITEMS_AT", "TUPLE_ITEMS_AT", "NUMBER_AT",
        "SIZE_AT", "DIGIT_AT", "FLAG_BITS", "DIGIT_BYTES",
    ))
}
"""What compiled code needs to read a list of numbers by itself."""
LIBM = {
    "exp": <size_t>&math.exp, "expm1": <size_t>&math.expm1, "log": <size_t>&math.log, "log2": <size_t>&math.log2,
    "log10": <size_t>&math.log10, "sin": <size_t>&math.sin, "cos": <size_t>&math.cos, "tan": <size_t>&math.tan,
    "asin": <size_t>&math.asin, "acos": <size_t>&math.acos, "atan": <size_t>&math.atan, "atan2": <size_t>&math.atan2,
    "sinh": <size_t>&math.sinh, "cosh": <size_t>&math.cosh, "tanh": <size_t>&math.tanh, "fmod": <size_t>&math.fmod,
    "pow": <size_t>&math.pow, "powf": <size_t>&math.powf, "hypot": <size_t>&math.hypot, "hypotf": <size_t>&math.hypotf,
}
COMPARE_STRINGS, READ_CHARACTER = <size_t>&PyUnicode_Compare, <size_t>&PyUnicode_ReadChar
cdef object ndarray = numpy.ndarray, monotonic = time.monotonic, FunctionType = types.FunctionType
cdef object MethodType = types.MethodType, BuiltinFunctionType = types.BuiltinFunctionType


def loop_of(ufunc, int place):
    """The addresses of one of a ufunc's loops and of its last argument."""
    return UFUNC_LOOP(ufunc, place), UFUNC_DATA(ufunc, place)


def dot_of(np.dtype dtype):
    return DOT_OF(dtype)


def throw(error):
    raise error


@cython.final
cdef class Layout:
    """A `values.Type`, in a form that is quick to read."""

    cdef int tag, kind, size, rank, itemsize, pointer_count
    cdef char letter
    cdef bint is_python
    cdef int pointers[MOST_WORDS]
    """The words that are objects, or else serial numbers."""
    cdef object of, dtype
    cdef tuple parts

    def __init__(self, of, int tag):
        self.tag, self.kind, self.of, self.rank, self.size = tag, of.kind, of.of, of.rank, len(of.fields)
        self.parts = tuple([Layout(part, -1) for part in of.parts])
        if self.kind == NUMBER or self.kind == ARRAY:
            self.dtype, self.letter, self.itemsize = of.dtype, ord(of.letter), of.dtype.itemsize
            self.is_python = of.is_python
        for place in of.pointers:
            self.pointers[self.pointer_count] = place
            self.pointer_count += 1


@cython.final
cdef class Guard:
    cdef object key
    cdef tuple layouts
    cdef bint takes_anything

    def __init__(self, key, layouts, takes_anything):
        self.key, self.layouts, self.takes_anything = key, tuple(layouts), takes_anything


@cython.final
cdef class Variable:
    """An input, a global, a place, or a variable around a statement."""

    cdef readonly int offset
    cdef int owner, holds
    cdef readonly object name
    cdef Guard guard
    cdef bint is_assigned
    cdef dict namespace, builtins
    cdef unsigned inert_version

    def __init__(self, offset, name, guard, is_assigned=False, namespace=None, builtins=None, owner=0, holds=ATTRIBUTE):
        self.offset, self.name, self.guard, self.is_assigned = offset, name, guard, is_assigned
        self.namespace, self.builtins, self.owner, self.holds = namespace, builtins, owner, holds


@cython.final
cdef class Program:
    """Compiled code, with the tables that its services look in. `program.py` fills those."""

    cdef int (*entry)(Machine*) noexcept
    cdef void** constants
    cdef int words, values, anything
    cdef object library, missing, helpers, translation
    cdef Run spare
    cdef long long saved, statements_run
    cdef readonly list layouts
    cdef public list inputs, globals, lessons, calls, places, statements, roots, records
    cdef public frozenset names
    cdef public bint writes_globals, writes_shared
    cdef readonly bint is_losing

    def __init__(self, tags, words, values, helpers, translation):
        self.translation = translation
        self.layouts = [Layout(of, tag) for tag, of in enumerate(tags)]
        self.anything = [of.kind for of in tags].index(ANYTHING)
        self.words, self.values, self.helpers, self.missing = words, values, helpers, tags[0].of

    def load(self, library, size_t address, constants):
        self.constants = <void**>calloc(len(constants) + 1, sizeof(void*))
        if self.constants == NULL:
            raise MemoryError
        for place, constant in enumerate(constants):
            self.constants[<int>place] = <void*><size_t>constant
        self.library, self.entry = library, <int (*)(Machine*) noexcept>address

    def __dealloc__(self):
        free(self.constants)

    def enter(self, tuple values, dict variables, long long least_large):
        """Run it. Whenever it ends, the globals are true, and `variables` has the inputs that it may have assigned."""
        cdef Run run = self.spare or Run(self)
        cdef Variable variable
        cdef int place
        self.spare, run.program = None, self
        run.exit, run.m.least_large = REFUSED, least_large
        try:
            for place in range(len(self.inputs)):
                variable = <Variable>self.inputs[place]
                if not receive(run, variable.guard, values[place], run.m.slots + variable.offset):
                    return run
            if not (run.load_globals(None) and run.make_stack()):
                return run
            run.exit = self.entry(&run.m)
            run.outcome, run.large = run.m.outcome, run.m.large
            run.settle()
            if run.exit == RETURNED:
                run.result = box_tagged(run, run.m.values)
            for variable in self.inputs if variables is not None else ():
                if variable.is_assigned and (x := run.value(variable.offset)) is not self.missing:
                    variables[variable.name] = x
        except BaseException:
            run.release()
            raise
        return run


@cython.final
cdef class Run:
    cdef Machine m
    cdef Program program
    cdef Word* stack
    cdef PyObject** held
    cdef Py_ssize_t count, room
    cdef dict views
    """By their serial numbers, the views and tuples that have been boxed."""
    cdef list seen
    """What each global was when it was last read or written."""
    cdef double next_switch
    cdef long long saved, counted, boxing
    cdef int is_watched
    """By a thread or a signal's handler, while it holds writes back. It is found out when it first matters."""
    cdef object gauss_owner, gauss_before
    cdef bint has_gauss
    cdef double gauss
    cdef int borrowed_draws
    cdef readonly int exit
    cdef readonly long long outcome, large
    cdef readonly object result, error, missed

    def __init__(self, Program program):
        self.m.slots = <Word*>calloc(program.words + program.values, sizeof(Word))
        if self.m.slots == NULL:
            raise MemoryError
        self.m.values, self.m.constants, self.m.run = self.m.slots + program.words, program.constants, <void*>self
        self.m.fresh, self.m.call, self.m.set_item, self.m.append = fresh, call, set_item, append
        self.m.swap, self.m.gauss, self.m.python, self.m.pause = swap, gauss, python, pause
        self.m.sweep, self.m.miss, self.m.copy, self.m.pow, self.m.fmod = sweep, miss, copy, math.pow, math.fmod
        self.views, self.seen = {}, [None] * len(program.globals)

    def __dealloc__(self):
        free(self.m.slots)
        free(self.held)
        free(self.stack)

    @property
    def has_returned(self):
        return self.exit == RETURNED

    @property
    def translation(self):
        return self.program.translation

    cpdef value(self, int offset):
        return box_tagged(self, self.m.slots + offset)

    def pop(self, int site, unbound):
        """Put back the variables that a recursive call saved."""
        cdef int offset, size
        for offset, size in reversed(self.program.records[site]):
            self.m.top -= size
            memcpy(self.m.slots + offset, self.m.top, size * sizeof(Word))
        self.m.top -= 1
        for offset in unbound:
            self.m.slots[offset].i = 0

    cpdef release(self):
        cdef Program program = self.program
        memset(self.m.slots, 0, program.words * sizeof(Word))
        self.m.top, self.m.large, self.m.debt, self.saved, self.counted, self.boxing = self.stack, 0, 0, 0, 0, 0
        self.is_watched = UNKNOWN
        self.drop(self.count)
        self.forget_globals()
        if self.views:
            self.views.clear()
        self.result = self.error = self.missed = self.program = None
        program.spare = self

    cdef bint make_stack(self) except -1:
        if len(self.program.records) > 1:
            self.m.calls_left = min(CALLS_LEFT - SPARE_FRAMES, MOST_CALLS)
            if self.stack == NULL:
                self.m.top = self.stack = <Word*>malloc(MOST_CALLS * (self.program.words + 1) * sizeof(Word))
            return self.stack != NULL and self.m.calls_left > 0
        return True

    # Holding objects

    cdef inline int hold(self, PyObject* x) except -1:
        cdef PyObject** larger
        if self.count == self.room:
            larger = <PyObject**>realloc(self.held, (2 * self.room + 64) * sizeof(PyObject*))
            if larger == NULL:
                raise MemoryError
            self.held, self.room = larger, 2 * self.room + 64
        Py_XINCREF(x)
        self.held[self.count] = x
        self.count += 1
        self.m.debt += 64
        return 0

    cdef void drop(self, Py_ssize_t count) noexcept:
        """The oldest."""
        cdef Py_ssize_t place
        for place in range(count):
            if not pooled(self.held[place]):
                Py_XDECREF(self.held[place])
        for place in range(count, self.count):
            self.held[place - count] = self.held[place]
        self.count -= count

    cdef int hold_again(self, Word* at, dict views) except -1:
        cdef Layout layout = <Layout>PyList_GET_ITEM(self.program.layouts, at.i)
        cdef size_t word
        cdef int place
        for place in range(layout.pointer_count):
            word = <size_t>at[1 + layout.pointers[place]].p
            if word & 1 == 0 and word:
                self.hold(<PyObject*>word)
            elif views and word in views:
                self.views[word] = views[word]
        return 0

    cdef int collect(self) except -1:
        cdef Py_ssize_t old = self.count
        cdef Word* at = self.stack
        cdef int offset, size
        cdef dict views = self.views or None
        if views:
            self.views = {}
        for offset in self.program.roots:
            self.hold_again(self.m.slots + offset, views)
        while at != self.m.top:
            record, at = self.program.records[at.i], at + 1
            for offset, size in record:
                self.hold_again(at, views)
                at += size
        self.drop(old)
        self.m.debt = -256 * (self.m.top - self.stack)  # a deep stack is dear to walk
        return 0

    # What Python's code can see

    cdef look_up(self, Variable variable):
        cdef PyObject* found = PyDict_GetItem(variable.namespace, variable.name)
        if found == NULL:
            found = PyDict_GetItem(variable.builtins, variable.name)
        return self.program.missing if found == NULL else <object>found

    cdef bint load_globals(self, list guards) except -1:
        cdef Variable variable
        cdef bint are_expected = True
        cdef int place
        for place in range(len(self.seen)):
            variable = <Variable>self.program.globals[place]
            self.seen[place] = x = self.look_up(variable)
            guard = variable.guard if guards is None else guards[place]
            are_expected &= receive(self, <Guard>guard, x, self.m.slots + variable.offset)
        return are_expected

    cdef forget_globals(self):
        cdef int place
        for place in range(len(self.seen)):
            self.seen[place] = None
            self.m.slots[(<Variable>self.program.globals[place]).offset].i = 0

    cdef bint are_globals_as_seen(self) except -1:
        cdef int place
        for place in range(len(self.seen)):
            if self.look_up(<Variable>self.program.globals[place]) is not self.seen[place]:
                return False
        return True

    cdef settle(self):
        """Write back all that compiled code holds for the program. Another thread's write to a global stands."""
        cdef Variable variable
        cdef int place
        self.empty_places()
        if self.gauss_owner is not None:
            self.return_gauss()
        for place in range(len(self.seen)):
            variable = <Variable>self.program.globals[place]
            if variable.is_assigned and self.look_up(variable) is self.seen[place]:
                x = self.value(variable.offset)
                if x is not self.program.missing and x is not self.seen[place]:
                    variable.namespace[variable.name] = self.seen[place] = x

    cdef empty_places(self):
        for place in self.program.places:
            self.empty(<Variable>place)

    cdef empty(self, Variable place):
        cdef Word* owner = self.m.slots + place.owner
        if owner[2].i and place.holds == CELL:
            PyCell_Set(<object>owner[1].p, self.value(place.offset))
        elif owner[2].i:
            setattr(<object>owner[1].p, place.name, self.value(place.offset))
        owner[0].i = owner[2].i = self.m.slots[place.offset].i = 0
        owner[1].p = NULL

    cdef return_gauss(self):
        generator, self.gauss_owner, self.borrowed_draws = self.gauss_owner, None, 0
        if self.gauss_before != (self.has_gauss, self.gauss):
            generator.set_state(generator.get_state(legacy=False) | {"has_gauss": self.has_gauss, "gauss": self.gauss})


include "boxing.pxi"
include "pool.pxi"
include "services.pxi"
