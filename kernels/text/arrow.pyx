"""Reads an Arrow C stream as NumPy views, so that DuckDB's rows reach kernels without pyarrow or Python strings.

The structs are those of the Arrow C data interface. Columns are 64-bit integers, doubles or large strings.
"""

cimport cython
from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.stdint cimport int64_t

from ..base.views cimport view_of

import numpy as np

cdef struct ArrowSchema:
    const char* format
    const char* name
    const char* metadata
    int64_t flags
    int64_t n_children
    ArrowSchema** children
    ArrowSchema* dictionary
    void (*release)(ArrowSchema*) noexcept nogil
    void* private_data

cdef struct ArrowArray:
    int64_t length
    int64_t null_count
    int64_t offset
    int64_t n_buffers
    int64_t n_children
    const void** buffers
    ArrowArray** children
    ArrowArray* dictionary
    void (*release)(ArrowArray*) noexcept nogil
    void* private_data

cdef struct ArrowArrayStream:
    int (*get_schema)(ArrowArrayStream*, ArrowSchema*) noexcept nogil
    int (*get_next)(ArrowArrayStream*, ArrowArray*) noexcept nogil
    const char* (*get_last_error)(ArrowArrayStream*) noexcept nogil
    void (*release)(ArrowArrayStream*) noexcept nogil
    void* private_data


@cython.final
cdef class _Batch:
    cdef ArrowArray array

    def __dealloc__(self):
        if self.array.release:
            self.array.release(&self.array)


cdef tuple column_of(_Batch batch, ArrowArray* column, bytes kind):
    cdef int64_t first = column.offset, end = column.offset + column.length
    missing = None
    if column.null_count and column.buffers[0]:
        bits = view_of(batch, column.buffers[0], (end + 7) // 8, np.uint8)
        missing = np.unpackbits(bits, count=end, bitorder="little")[first:] == 0
    if kind == b"U":
        offsets = view_of(batch, column.buffers[1], end + 1, np.int64)[first:]
        return view_of(batch, column.buffers[2], offsets[column.length], np.uint8), offsets, missing
    if kind not in (b"l", b"g"):
        raise TypeError(f"a column has the Arrow format {kind!r}")
    return view_of(batch, column.buffers[1], end, np.int64 if kind == b"l" else np.float64)[first:], None, missing


cdef int check(ArrowArrayStream* stream, int status) except -1:
    cdef const char* message
    if status:
        message = stream.get_last_error(stream)
        raise RuntimeError(message.decode(errors="replace") if message else "the stream failed")
    return 0


def batches(capsule):
    """Yield a list of columns for each batch: (values, offsets of strings or None, mask of nulls or None)."""
    cdef ArrowArrayStream* stream = <ArrowArrayStream*>PyCapsule_GetPointer(capsule, "arrow_array_stream")
    cdef ArrowSchema schema
    cdef _Batch batch
    cdef int status
    check(stream, stream.get_schema(stream, &schema))
    kinds = [<bytes>schema.children[i].format for i in range(schema.n_children)]
    schema.release(&schema)
    while True:
        batch = _Batch()
        with nogil:
            status = stream.get_next(stream, &batch.array)
        check(stream, status)
        if not batch.array.release:
            return
        if batch.array.length:
            yield [column_of(batch, batch.array.children[i], kind) for i, kind in enumerate(kinds)]
