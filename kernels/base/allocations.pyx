"""Has NumPy ask the memory budget before it makes a large array, since one operation on arrays cannot be interrupted.

NumPy lets each context choose its allocator (NEP 49). This one asks `on_growth` and then calls the one that was in use
before, so a refusal arrives as NumPy's own MemoryError.
"""

from cpython.object cimport PyObject
from cpython.pycapsule cimport PyCapsule_GetPointer, PyCapsule_New
from libc.stdint cimport uint8_t
from libc.string cimport strcpy

from threading import get_ident

from numpy._core._multiarray_umath import _ARRAY_API

from .interrupts import on_growth


cdef extern from "Python.h":
    int PyThreadState_SetAsyncExc(unsigned long thread, PyObject* exception)

cdef enum:
    LARGE = 1 << 23  # Fewer bytes cannot overrun a budget by much, and asking costs a system call.
    # Places in the table of NumPy's C interface, which its ABI fixes. Its headers would do the same lookup.
    SET_HANDLER = 304
    GET_HANDLER = 305

cdef struct Allocator:
    void* context
    void* (*malloc)(void*, size_t) noexcept nogil
    void* (*calloc)(void*, size_t, size_t) noexcept nogil
    void* (*realloc)(void*, void*, size_t) noexcept nogil
    void (*free)(void*, void*, size_t) noexcept nogil

cdef struct Handler:  # NumPy's PyDataMem_Handler, version 1
    char name[127]
    uint8_t version
    Allocator allocator

ctypedef object (*SetHandler)(object)
ctypedef object (*GetHandler)()

cdef void** numpy_table = <void**>PyCapsule_GetPointer(_ARRAY_API, NULL)
cdef object plain_handler = (<GetHandler>numpy_table[<int>GET_HANDLER])()
cdef Allocator plain = (<Handler*>PyCapsule_GetPointer(plain_handler, "mem_handler")).allocator


cdef bint allowed(size_t size) noexcept with gil:
    try:
        on_growth.get()(size)
    except MemoryError:
        return False
    except BaseException as error:  # Ctrl-C or a timeout cannot pass through NumPy, so it is raised again afterwards.
        kind = type(error)
        PyThreadState_SetAsyncExc(get_ident(), <PyObject*>kind)
    return True


cdef void* asking_malloc(void* context, size_t size) noexcept nogil:
    return plain.malloc(context, size) if size < LARGE or allowed(size) else NULL


cdef void* asking_calloc(void* context, size_t count, size_t size) noexcept nogil:
    return plain.calloc(context, count, size) if count * size < LARGE or allowed(count * size) else NULL


cdef Handler asking
strcpy(asking.name, "lineagec")
asking.version = 1
asking.allocator = Allocator(plain.context, asking_malloc, asking_calloc, plain.realloc, plain.free)
ASKING_ALLOCATOR = PyCapsule_New(&asking, "mem_handler", NULL)


def set_allocator(allocator):
    """Make it the allocator of NumPy's arrays in this context, and return the previous one."""
    return (<SetHandler>numpy_table[<int>SET_HANDLER])(allocator)
