cpdef id_of(value)
cpdef instance_of(base, kind)
cpdef Py_ssize_t references_to(value) noexcept
cpdef unsigned long thread_id() noexcept
cpdef long long size_of(array) noexcept
cpdef int rank_of(array) noexcept
cpdef long long length_of(array, int axis) noexcept
cpdef int itemsize_of(array) noexcept
cpdef int kind_of(array) noexcept
cpdef bint has_objects(array) noexcept
cpdef bint is_writeable(array) noexcept
cpdef bint owns_data(array) noexcept
cpdef base_of(array)
cpdef Py_ssize_t address_of(array) noexcept
cpdef walk_of(array)
