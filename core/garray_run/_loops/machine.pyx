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
        long long debt, calls_left, outcome, large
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
    #define INTEGER_AT offsetof(PyVarObject, ob_size), offsetof(PyLongObject, ob_digit), 0
    #else
    #define INTEGER_AT offsetof(PyLongObject, long_value.lv_tag), offsetof(PyLongObject, long_value.ob_digit), \\
        _PyLong_NON_SIZE_BITS
    #endif
    static const size_t LAYOUT[] = {
        offsetof(PyObject, ob_type), offsetof(PyVarObject, ob_size), offsetof(PyListObject, ob_item),
        offsetof(PyTupleObject, ob_item), offsetof(PyFloatObject, ob_fval), INTEGER_AT, sizeof(digit)};
    #define NEW_SCALAR(kind) (((PyTypeObject*)(kind))->tp_alloc((PyTypeObject*)(kind), 0))
    #define NEW_ARRAY(descr, rank, shape, strides, data, flags) \\
        (Py_INCREF(descr), PyArray_NewFromDescr(&PyArray_Type, (PyArray_Descr*)(descr), rank, shape, strides, data, flags, NULL))
    """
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
    int PyCell_Set(object, object) except -1
    object PyObject_Vectorcall(object, PyObject**, size_t, PyObject*)

cdef enum:
    NUMBER, KNOWN, ARRAY, OBJECT, ANYTHING, FUNCTION, SOURCE, RECORD
cdef enum:
    ATTRIBUTE, CELL, ITSELF
cdef enum:
    MOST_AXES = 6
    MOST_WORDS = 80
    POOLS = 61
    POOL_DEPTH = 256
    POOLED_BYTES = 8192
    LARGE = 16384
    RETURNED = -2
    RETURN = 3
    STATEMENT = 1500
    SWAP = 40
    BORROWED_DRAWS = 256

REFUSED = -3
LAYOUT = {
    name: C_LAYOUT[place]
    for place, name in enumerate((
        "TYPE_AT", "LENGTH_AT", "LIST_ITEMS_AT", "TUPLE_ITEMS_AT", "NUMBER_AT", "SIZE_AT", "DIGIT_AT", "FLAG_BITS", "DIGIT_BYTES",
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
COMPARE_STRINGS = <size_t>&PyUnicode_Compare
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
            self.dtype, self.letter, self.itemsize, self.is_python = of.dtype, ord(of.letter), of.dtype.itemsize, of.is_python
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

    def enter(self, tuple values, dict variables):
        """Run it. Whenever it ends, the globals are true, and `variables` has the inputs that it may have assigned."""
        cdef Run run = self.spare or Run(self)
        cdef Variable variable
        cdef int place
        self.spare, run.program = None, self
        run.exit = REFUSED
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
    """By their serial numbers, those that have been boxed."""
    cdef list seen
    """What each global was when it was last read or written."""
    cdef double next_switch
    cdef long long saved, counted, swaps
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
        self.m.top, self.m.large, self.m.debt, self.saved, self.counted, self.swaps = self.stack, 0, 0, 0, 0, 0
        self.drop(self.count)
        self.forget_globals()
        if self.views:
            self.views.clear()
        self.result = self.error = self.missed = self.program = None
        program.spare = self

    cdef bint make_stack(self) except -1:
        if len(self.program.records) > 1:
            self.m.calls_left = self.program.helpers.calls_left()
            free(self.stack)
            self.m.top = self.stack = <Word*>malloc((max(0, self.m.calls_left) + 1) * (self.program.words + 1) * sizeof(Word))
            return self.stack != NULL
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
            are_expected &= receive(self, variable.guard if guards is None else <Guard>guards[place], x, self.m.slots + variable.offset)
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


# Boxing


cdef inline box_tagged(Run run, Word* at):
    return box(run, <Layout>PyList_GET_ITEM(run.program.layouts, at.i), at + 1)


cdef box(Run run, Layout layout, Word* at):
    cdef Layout part
    cdef int place
    if layout.kind == NUMBER:
        return box_number(layout, at)
    if layout.kind == KNOWN:
        return layout.of
    if layout.kind == ARRAY and (<size_t>at.p & 1 or at.p == NULL):
        return box_view(run, layout, at)
    if layout.kind != RECORD:
        return <object>at.p
    parts = PyTuple_New(len(layout.parts))
    for place in range(len(layout.parts)):
        part = <Layout>layout.parts[place]
        x = box(run, part, at)
        Py_INCREF(x)
        PyTuple_SET_ITEM(parts, place, x)
        at += part.size
    if layout.of is tuple:
        return parts
    return layout.of(parts) if isinstance(layout.of, type) and issubclass(layout.of, (tuple, list)) else layout.of(*parts)


cdef box_number(Layout layout, Word* at):
    if layout.letter == c"b":
        return at.i != 0 if layout.is_python else numpy.True_ if at.i else numpy.False_
    if layout.is_python:
        if layout.letter == c"i":
            return at.i
        return at.d if layout.letter == c"f" else complex(at.d, at[1].d)
    x = NEW_SCALAR(layout.of)
    cdef void* number = NUMBER_IN(x)
    cdef int part, parts = 1 + (layout.letter == c"c")
    if layout.letter == c"f" or parts == 2:
        for part in range(parts):
            if layout.itemsize == 4 * parts:
                (<float*>number)[part] = at[part].f
            else:
                (<double*>number)[part] = at[part].d
    elif layout.itemsize == 8:
        (<np.int64_t*>number)[0] = at.i
    elif layout.itemsize == 4:
        (<np.int32_t*>number)[0] = <np.int32_t>at.i
    elif layout.itemsize == 2:
        (<np.int16_t*>number)[0] = <np.int16_t>at.i
    else:
        (<np.int8_t*>number)[0] = <np.int8_t>at.i
    return x


cdef box_view(Run run, Layout layout, Word* at):
    cdef np.npy_intp shape[MOST_AXES]
    cdef np.npy_intp strides[MOST_AXES]
    cdef size_t serial = <size_t>at.p
    cdef int axis
    if serial and serial in run.views:
        return run.views[serial]
    for axis in range(layout.rank):
        shape[axis], strides[axis] = at[4 + axis].i, at[4 + layout.rank + axis].i
    cdef np.ndarray owner = <np.ndarray>at[1].p
    view = NEW_ARRAY(layout.dtype, layout.rank, shape, strides, at[2].p, np.PyArray_FLAGS(owner) & np.NPY_ARRAY_WRITEABLE)
    np.set_array_base(view, owner)
    if serial:
        run.views[serial] = view
    return view


cdef inline bint receive(Run run, Guard guard, x, Word* at) except -1:
    """Whether the guard lets it in. Even if not, the memory then holds it."""
    cdef Layout layout
    cdef Py_ssize_t place
    for place in range(PyTuple_GET_SIZE(guard.layouts)):
        layout = <Layout>PyTuple_GET_ITEM(guard.layouts, place)
        if unbox(run, layout, x, at + 1):
            at.i = layout.tag
            return True
    run.hold(<PyObject*>x)
    at.i, at[1].p = run.program.anything, <void*>x
    if not guard.takes_anything:
        run.missed = guard.key, x
    return guard.takes_anything


cdef bint unbox(Run run, Layout layout, x, Word* at) except -1:
    cdef int place
    if layout.kind == NUMBER:
        return <PyObject*>Py_TYPE(x) == <PyObject*>layout.of and unbox_number(layout, x, at)
    if layout.kind == KNOWN:
        return x is layout.of
    if layout.kind == RECORD:
        return unbox_record(run, layout, x, at)
    if layout.kind == ARRAY:
        if type(x) is not ndarray or CLASS_OF(x) != <PyObject*>layout.of or not unbox_array(layout, <np.ndarray>x, at):
            return False
    elif layout.kind == FUNCTION:
        if type(x) is not FunctionType or not is_function(run, <tuple>layout.of, x):
            return False
        for place in range(1, layout.size):
            at[place].p = PyTuple_GET_ITEM(<object>PyFunction_GET_CLOSURE(x), place - 1)
    elif type(x) is not layout.of:
        return False
    elif layout.kind == SOURCE:
        bits = getattr(x, "bit_generator", None) or getattr(x, "_bit_generator", None)
        at[1].p = NULL if bits is None else PyCapsule_GetPointer(bits.capsule, b"BitGenerator")
    at.p = <void*>x
    run.hold(<PyObject*>x)
    return True


cdef bint is_function(Run run, tuple of, x) except -1:
    cdef PyObject* defaults = PyFunction_GET_DEFAULTS(x)
    if PyFunction_GET_GLOBALS(x) != <PyObject*>of[1] or (None if defaults == NULL else <object>defaults) is not of[2]:
        return False
    return PyFunction_GET_CODE(x) == <PyObject*>of[0] or run.program.helpers.code_of(x) is of[0]


cdef bint unbox_number(Layout layout, x, Word* at) except -1:
    cdef int overflow = 0, part, parts = 1 + (layout.letter == c"c")
    if layout.is_python:
        if layout.letter == c"f":
            at.d = x
        elif parts == 2:
            at.d, at[1].d = x.real, x.imag
        else:
            at.i = PyLong_AsLongLongAndOverflow(x, &overflow)
        return not overflow
    cdef void* number = NUMBER_IN(x)
    if layout.letter == c"f" or parts == 2:
        for part in range(parts):
            if layout.itemsize == 4 * parts:
                at[part].f = (<float*>number)[part]
            else:
                at[part].d = (<double*>number)[part]
    elif layout.itemsize == 8:  # compiled code casts the word to its type, so no sign matters here
        at.i = (<np.int64_t*>number)[0]
    elif layout.itemsize == 4:
        at.i = (<np.int32_t*>number)[0]
    else:
        at.i = (<np.int16_t*>number)[0] if layout.itemsize == 2 else (<np.int8_t*>number)[0]
    return True


cdef bint unbox_array(Layout layout, np.ndarray x, Word* at) noexcept:
    cdef int axis
    if np.PyArray_NDIM(x) != layout.rank or not np.PyArray_ISBEHAVED_RO(x):
        return False
    at[1].p, at[2].p = <void*>x, np.PyArray_DATA(x)
    at[3].i = np.PyArray_ISWRITEABLE(x) and (np.PyArray_ISONESEGMENT(x) or has_distinct_elements(x))
    for axis in range(layout.rank):
        at[4 + axis].i, at[4 + layout.rank + axis].i = np.PyArray_DIM(x, axis), np.PyArray_STRIDE(x, axis)
    return True


cdef bint has_distinct_elements(np.ndarray x) noexcept:
    """Whether each axis steps past all that those with shorter strides reach. Only then does compiled code write."""
    cdef int axis, other
    cdef np.npy_intp reach, stride
    for axis in range(np.PyArray_NDIM(x)):
        reach, stride = np.PyArray_ITEMSIZE(x), abs(np.PyArray_STRIDE(x, axis))
        for other in range(np.PyArray_NDIM(x)):
            if other != axis and abs(np.PyArray_STRIDE(x, other)) <= stride:
                reach += (np.PyArray_DIM(x, other) - 1) * abs(np.PyArray_STRIDE(x, other))
        if np.PyArray_DIM(x, axis) > 1 and stride < reach:
            return False
    return True


cdef bint unbox_record(Run run, Layout layout, x, Word* at) except -1:
    cdef Layout part
    cdef int place
    if type(x) is layout.of and isinstance(x, tuple):
        parts = x
    elif type(x) is MethodType and layout.of is MethodType:
        part = <Layout>layout.parts[0]
        return unbox(run, part, <object>PyMethod_GET_FUNCTION(x), at) and unbox(
            run, <Layout>layout.parts[1], <object>PyMethod_GET_SELF(x), at + part.size
        )
    elif type(x) is layout.of or (layout.of is getattr and (type(x) is MethodType or type(x) is BuiltinFunctionType)):
        parts = run.program.helpers.parts_of(x)
    else:
        return False
    if PyTuple_GET_SIZE(parts) != len(layout.parts):
        return False
    for place in range(len(layout.parts)):
        part = <Layout>layout.parts[place]
        if not unbox(run, part, <object>PyTuple_GET_ITEM(parts, place), at):
            return False
        at += part.size
    return True


# The pool of small arrays, which nothing else refers to. It is shared by all programs, under the GIL.

cdef PyObject* pools[POOLS][POOL_DEPTH]
cdef int pool_counts[POOLS]
cdef long long pool_bytes[POOLS]


cdef inline int pool_of(PyObject* dtype, int rank, np.npy_intp* shape) noexcept:
    cdef size_t mixed = <size_t>dtype >> 4
    cdef int axis
    for axis in range(rank):
        mixed = mixed * 31 + shape[axis] + 1
    return mixed % POOLS


cdef bint pooled(PyObject* x) noexcept:
    """Whether the pool takes over the last reference to it."""
    if <PyObject*>Py_TYPE(<object>x) != <PyObject*>ndarray or Py_REFCNT(<object>x) != 1:
        return False
    cdef int wanted = np.NPY_ARRAY_CARRAY | np.NPY_ARRAY_OWNDATA, pool
    cdef long long size = np.PyArray_NBYTES(<np.ndarray>x)
    if np.PyArray_FLAGS(<np.ndarray>x) & ~np.NPY_ARRAY_F_CONTIGUOUS != wanted or HAS_WEAK_REFERENCES(x):
        return False
    if not 0 < size <= POOLED_BYTES or not np.PyArray_ISNUMBER(<np.ndarray>x):
        return False
    pool = pool_of(DESCR_OF(x), np.PyArray_NDIM(<np.ndarray>x), np.PyArray_DIMS(<np.ndarray>x))
    if pool_counts[pool] == POOL_DEPTH or pool_bytes[pool] > 4 * POOLED_BYTES:
        return False
    pools[pool][pool_counts[pool]] = x
    pool_counts[pool] += 1
    pool_bytes[pool] += size
    return True


cdef unpooled(Layout layout, np.npy_intp* shape):
    """An array of this type and shape, or None."""
    cdef int axis, pool = pool_of(<PyObject*>layout.dtype, layout.rank, shape)
    cdef np.npy_intp stride = layout.itemsize
    if not pool_counts[pool]:
        return None
    pool_counts[pool] -= 1
    cdef np.ndarray x = <np.ndarray>pools[pool][pool_counts[pool]]
    Py_XDECREF(<PyObject*>x)
    pool_bytes[pool] -= np.PyArray_NBYTES(x)
    if DESCR_OF(<PyObject*>x) != <PyObject*>layout.dtype or np.PyArray_NDIM(x) != layout.rank:
        return None
    for axis in reversed(range(layout.rank)):
        if np.PyArray_DIM(x, axis) != shape[axis] or np.PyArray_STRIDE(x, axis) != stride:
            return None
        stride *= shape[axis]
    return x


# Services. An error that Python would raise again is dropped, since Python is about to run the statement itself.


cdef int failed(Run run, error) noexcept:
    try:
        if not run.program.helpers.will_recur(error):
            run.error = error
    except BaseException as interruption:
        run.error = interruption
    return 0


cdef void* fresh(Machine* m, int tag, const long long* lengths, int is_zeroed) noexcept:
    cdef Layout layout = <Layout>PyList_GET_ITEM((<Run>m.run).program.layouts, tag)
    cdef np.npy_intp shape[MOST_AXES]
    cdef long long size = layout.itemsize
    cdef int axis
    for axis in range(layout.rank):
        shape[axis] = lengths[axis]
        size *= lengths[axis]
    try:
        x = unpooled(layout, shape)
        if x is None and is_zeroed:
            x = np.PyArray_ZEROS(layout.rank, shape, (<np.dtype>layout.dtype).type_num, 0)
        elif x is None:
            x = NEW_ARRAY(layout.dtype, layout.rank, shape, NULL, NULL, 0)
        elif is_zeroed:
            memset(np.PyArray_DATA(<np.ndarray>x), 0, size)
        (<Run>m.run).hold(<PyObject*>x)
    except BaseException:
        return NULL
    m.debt += size
    m.data = <char*>np.PyArray_DATA(<np.ndarray>x)
    return <void*>x


cdef int call(Machine* m, int number) noexcept:
    cdef Run run = <Run>m.run
    cdef Word* at = m.values
    cdef long long size = 0
    cdef int place, count
    cdef double began = 0
    cdef bint is_final
    function, count, keywords, unproven, guard, is_final = <tuple>PyList_GET_ITEM(run.program.calls, number)
    try:
        args = PyTuple_New(count)
        for place in range(count):
            x = box_tagged(run, at)
            at += 1 + (<Layout>PyList_GET_ITEM(run.program.layouts, at.i)).size
            size = max(size, np.PyArray_SIZE(<np.ndarray>x)) if type(x) is ndarray else size
            Py_INCREF(x)
            PyTuple_SET_ITEM(args, place, x)
        for place in <tuple>unproven:
            if run.program.helpers.largest(args[place]) < 0:
                return 0
        if count > 1 and type(args[0]) is dict and type(args[1]) is str and args[1] in run.program.names:
            if "__builtins__" in <dict>args[0]:  # a module's variables; else it may be an object's
                return 0
            run.empty_places()
        if count and run.gauss_owner is not None and args[0] is run.gauss_owner:
            run.return_gauss()
        began = monotonic() if size > 256 else 0
        positional = count - len(<tuple>keywords)
        x = PyObject_Vectorcall(function, PySequence_Fast_ITEMS(args), positional, <PyObject*>keywords if keywords else NULL)
        m.outcome = <long long>(1e9 * (<double>monotonic() - began)) if size > 256 else 0
        if type(x) is ndarray:
            m.debt += np.PyArray_NBYTES(<np.ndarray>x)
            m.outcome += np.PyArray_NBYTES(<np.ndarray>x)
        m.large += size if size >= LARGE else 0
        return receive(run, <Guard>guard, x, m.values)
    except BaseException as error:
        if is_final:
            run.error = error
        return failed(run, error)


cdef int set_item(Machine* m, void* items, long long index) noexcept:
    try:
        (<list>items)[index] = box_tagged(<Run>m.run, m.values)
    except BaseException as error:
        return failed(<Run>m.run, error)
    return 1


cdef int append(Machine* m, void* items) noexcept:
    try:
        PyList_Append(<object>items, box_tagged(<Run>m.run, m.values))
    except BaseException as error:
        return failed(<Run>m.run, error)
    return 1


cdef int swap(Machine* m, int number, void* owner) noexcept:
    cdef Run run = <Run>m.run
    cdef Variable place = <Variable>PyList_GET_ITEM(run.program.places, number)
    run.swaps += 1
    try:
        run.empty(place)
        if place.holds == ITSELF:
            x = <object>owner
        elif place.holds == CELL:
            if PyCell_GET(<object>owner) == NULL:
                return 0
            x = <object>PyCell_GET(<object>owner)
        else:
            if VERSION_OF(<object>owner) != place.inert_version or not place.inert_version:
                if not run.program.helpers.is_inert(<object>owner, place.name, place.is_assigned):
                    return 0
                place.inert_version = 0 if isinstance(<object>owner, type) else VERSION_OF(<object>owner)
            x = getattr(<object>owner, place.name)
        if not receive(run, place.guard, x, m.slots + place.offset):
            return 0
        run.hold(<PyObject*>owner)
    except BaseException as error:
        return failed(run, error)
    m.slots[place.owner].i, m.slots[place.owner + 1].p = run.program.anything, owner
    return 1


cdef int gauss(Machine* m, void* generator, Bits* bits) noexcept:
    """A `RandomState` makes two at a time, and keeps one. That is slow to get and set, so its own method makes the
    first few."""
    cdef Run run = <Run>m.run
    cdef double x, y, square = 0
    try:
        if <void*>run.gauss_owner != generator:
            if run.gauss_owner is not None or run.borrowed_draws < BORROWED_DRAWS:
                run.borrowed_draws += run.gauss_owner is None
                m.values.d = (<object>generator).standard_normal()
                return 1
            state = (<object>generator).get_state(legacy=False)
            run.has_gauss, run.gauss = run.gauss_before = state["has_gauss"], state["gauss"]
            run.gauss_owner = <object>generator
    except BaseException as error:
        return failed(run, error)
    if run.has_gauss:
        m.values.d, run.gauss, run.has_gauss = run.gauss, 0, False
        return 1
    while square >= 1 or square == 0:
        x = 2 * bits.next_double(bits.state) - 1
        y = 2 * bits.next_double(bits.state) - 1
        square = x * x + y * y
    with cython.cdivision(True):
        square = math.sqrt(-2 * math.log(square) / square)
    m.values.d, run.gauss, run.has_gauss = square * y, square * x, True
    return 1


cdef int python(Machine* m, int number, long long fuel) noexcept:
    cdef Run run = <Run>m.run
    cdef Program program = run.program
    cdef Variable variable
    cdef bint goes_on = True
    cdef int place, given
    part, given, variables, guards = <tuple>PyList_GET_ITEM(program.statements, number)
    program.saved += run.saved + FULL_TANK - fuel - run.counted
    program.statements_run, run.counted = program.statements_run + 1, run.saved + FULL_TANK - fuel
    program.is_losing |= program.statements_run > 4096 and program.saved < STATEMENT * program.statements_run // 4
    values, kept, m.outcome = None, {}, 0
    try:
        run.settle()
        values = [run.value(variable.offset) for variable in variables]
        for variable in variables:
            m.slots[variable.offset].i = 0
        function = part(values)
        run.forget_globals()
        run.collect()
        outcome = function(kept.update, *values[:given])
        if type(outcome) is program.helpers.Outcome:
            m.outcome = outcome.number
        else:
            m.outcome, kept[program.helpers.RESULT] = RETURN, outcome
    except BaseException as error:
        run.error = error
    try:
        for place in range(len(values or ())):
            variable = <Variable>variables[place]
            x = kept.get(variable.name, program.missing) if place < given and kept else values[place]
            goes_on &= receive(run, variable.guard, x, m.slots + variable.offset)
        goes_on &= run.load_globals(guards)
        return goes_on and run.error is None and not program.is_losing and program.helpers.is_unwatched()
    except BaseException as error:
        run.error = error
        return 0


cdef int pause(Machine* m, long long fuel) noexcept:
    """Other threads and signals' handlers get their turn, and see the program as Python would have left it."""
    cdef Run run = <Run>m.run
    run.saved += FULL_TANK - fuel
    if SWAP * run.swaps > run.saved > 2 * FULL_TANK:
        run.program.is_losing = True
        return 0
    try:
        if <double>monotonic() < run.next_switch:
            return 1
        run.settle()
        with nogil:
            pass
        PyErr_CheckSignals()
        run.next_switch = monotonic() + sys.getswitchinterval()
        return run.are_globals_as_seen()
    except BaseException as error:
        run.error = error
        return 0


cdef void sweep(Machine* m) noexcept:
    (<Run>m.run).collect()


cdef void miss(Machine* m, int lesson, void* x) noexcept:
    (<Run>m.run).missed = (<Run>m.run).program.lessons[lesson], <object>x


cdef void copy(int rank, long long itemsize, const long long* shape, const long long* strides, char* to, char* source) noexcept:
    """From a new array."""
    cdef long long place, row = itemsize
    cdef int axis
    for axis in range(1, rank):
        row *= shape[axis]
    if rank == 1 and strides[0] == itemsize:
        memcpy(to, source, shape[0] * itemsize)
        return
    for place in range(shape[0]):
        if rank > 1:
            copy(rank - 1, itemsize, shape + 1, strides + 1, to + place * strides[0], source + place * row)
        elif itemsize == 8:
            (<double*>(to + place * strides[0]))[0] = (<double*>source)[place]
        else:
            memcpy(to + place * strides[0], source + place * itemsize, itemsize)
