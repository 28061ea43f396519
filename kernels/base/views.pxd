cdef object view_of(object owner, const void* start, Py_ssize_t count, dtype)
