# Part of `machine.pyx`: from words to objects, and back.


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
    cdef size_t identity = <size_t>at[layout.size - 1].p if layout.of is tuple else 0
    if identity and (identity & 1 == 0 or identity in run.views):
        return run.views[identity] if identity & 1 else <object><void*>identity
    parts = PyTuple_New(len(layout.parts))
    for place in range(len(layout.parts)):
        part = <Layout>layout.parts[place]
        x = box(run, part, at)
        Py_INCREF(x)
        PyTuple_SET_ITEM(parts, place, x)
        at += part.size
    if identity:
        run.views[identity] = parts
        run.m.debt += 64
    if layout.of is tuple:
        return parts
    is_sequence = isinstance(layout.of, type) and issubclass(layout.of, (tuple, list))
    return layout.of(parts) if is_sequence else layout.of(*parts)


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
    cdef int flags = np.PyArray_FLAGS(owner) & np.NPY_ARRAY_WRITEABLE
    view = NEW_ARRAY(layout.dtype, layout.rank, shape, strides, at[2].p, flags)
    np.set_array_base(view, owner)
    if serial:
        run.views[serial] = view
        run.m.debt += 64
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
            overflow = at.d != at.d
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
    if layout.of is tuple:
        at.p = <void*>x
        run.hold(<PyObject*>x)
    return True
