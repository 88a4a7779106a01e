# Part of `machine.pyx`: what compiled code calls, as `machine.h` lists it.
# An error that Python would raise again is dropped, since Python is about to run the statement itself.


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
    cdef int place, count, does
    cdef double began = 0
    function, count, keywords, unproven, guard, does = <tuple>PyList_GET_ITEM(run.program.calls, number)
    run.boxing += CALL + OPERAND * count
    try:
        args = PyTuple_New(count)
        for place in range(count):
            x = box_tagged(run, at)
            at += 1 + (<Layout>PyList_GET_ITEM(run.program.layouts, at.i)).size
            size = max(size, np.PyArray_SIZE(<np.ndarray>x)) if type(x) is ndarray else size
            Py_INCREF(x)
            PyTuple_SET_ITEM(args, place, x)
        if not may_call(run, args, <tuple>unproven, does):
            return 0
        PyErr_CheckSignals()
        began = monotonic() if size > 256 else 0
        names = <PyObject*>keywords if keywords else NULL
        x = PyObject_Vectorcall(function, PySequence_Fast_ITEMS(args), count - len(<tuple>keywords), names)
        if run.is_watched == YES and does == READS and not run.are_globals_as_seen():
            return 0
        m.outcome = bytes_of(x)
        m.debt += m.outcome
        m.outcome += <long long>(1e9 * (<double>monotonic() - began)) if size > 256 else 0
        m.large += size if size >= m.least_large else 0
        return receive(run, <Guard>guard, x, m.values)
    except BaseException as error:
        if does == ADVANCES:
            run.error = error
        return failed(run, error)


cdef inline bint may_call(Run run, tuple args, tuple unproven, int does) except -1:
    """Write back whatever the callee could see, or a thread or a handler that comes in the middle of it."""
    for place in unproven:
        run.boxing += 0 if type(args[place]) is ndarray else 10 * len(args[place])
        if run.program.helpers.largest(args[place]) < 0:
            return False
    if len(args) > 1 and type(args[0]) is dict and type(args[1]) is str and args[1] in run.program.names:
        if "__builtins__" in <dict>args[0]:  # a module's variables; else it may be an object's
            return False
        run.empty_places()
    if args and run.gauss_owner is not None and args[0] is run.gauss_owner:
        run.return_gauss()
    if run.is_watched == UNKNOWN:
        run.is_watched = YES if run.program.writes_shared and run.program.helpers.can_be_interrupted() else NO
    if run.is_watched == YES:
        run.settle()
    return run.is_watched == NO or does == READS or not run.program.writes_globals


cdef inline long long bytes_of(x) except -1:
    """About as many as a result takes."""
    cdef long long total = 0
    kind = type(x)
    if kind is ndarray:
        return np.PyArray_NBYTES(<np.ndarray>x)
    if kind is tuple and len(<tuple>x) < 8:
        for part in <tuple>x:
            total += np.PyArray_NBYTES(<np.ndarray>part) if type(part) is ndarray else 0
        return total
    if kind is list or kind is tuple or kind is str or kind is bytes:
        return 8 * len(x)
    return x.bit_length() // 8 if kind is int and not -LARGE < x < LARGE else 0


cdef int set_item(Machine* m, void* items, long long index) noexcept:
    try:
        (<list>items)[index] = box_tagged(<Run>m.run, m.values)
    except BaseException as error:
        return failed(<Run>m.run, error)
    return 1


cdef int append(Machine* m, void* items) noexcept:
    (<Run>m.run).boxing += OPERAND
    try:
        PyList_Append(<object>items, box_tagged(<Run>m.run, m.values))
    except BaseException as error:
        return failed(<Run>m.run, error)
    return 1


cdef int swap(Machine* m, int number, void* owner) noexcept:
    cdef Run run = <Run>m.run
    cdef Variable place = <Variable>PyList_GET_ITEM(run.program.places, number)
    run.boxing += SWAP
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
    values, kept, m.outcome, run.is_watched = None, {}, 0, UNKNOWN
    try:
        run.settle()
        values = [run.value(variable.offset) for variable in variables]
        for variable in variables:
            m.slots[variable.offset].i = 0
        function = part(values)
        run.forget_globals()
        run.collect()
        outcome = function([kept.update, *values[:given]])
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
    if 3 * run.boxing // 2 > run.saved > 2 * FULL_TANK:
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


cdef void copy(
    int rank, long long itemsize, const long long* shape, const long long* strides, char* to, char* source
) noexcept:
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
