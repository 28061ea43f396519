"""Numbers ids in order of first appearance: the hash join from a dump's cells to the rows of its probabilities.

A bucket is one cache line: eight 32-bit tags, then their ids' positions plus one. It is searched without a branch, and
overflows into the next. The table is far larger than the cache, so each id passes through a pipeline that fetches what
it will touch some turns ahead. The tag of an integer below 2^32 is a bijection of it, so it is all that is compared.
"""

cimport cython
from cpython.unicode cimport PyUnicode_DecodeUTF8
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy

from ..base.common cimport Bytes, Ints, Longs, fill, make_room, prefetch, to_array

import numpy as np

cdef enum:
    WAYS = 8  # This many tags and positions fill one cache line.
    IDS_A_BUCKET = 5  # The table grows past this average, since fuller buckets often overflow into the next.
    AHEAD = 16  # Memory is fetched this many ids early, which hides the wait for a cache miss.
    RING = 63  # This masks a position in the ring of ids that are in the pipeline.
    ABSENT = -1
    MOST_IDS = 1 << 29

cdef struct Bucket:
    uint32_t[WAYS] tags
    int32_t[WAYS] entries


cdef inline int32_t entry_in(const Bucket* bucket, uint32_t tag) noexcept nogil:
    """The entry with this tag, or 0. If several have it, the result is arbitrary and must be checked."""
    cdef int32_t entry = 0, way
    for way in range(WAYS):
        entry |= bucket.entries[way] & -<int32_t>(bucket.tags[way] == tag)
    return entry


cdef inline uint32_t integer_tag(int64_t value) noexcept nogil:
    cdef uint32_t tag = <uint32_t>value + <uint32_t>((<uint64_t>value >> 32) * 0x9E3779B97F4A7C15ULL >> 32)
    tag *= 0x85EBCA6BU
    return (tag ^ (tag >> 15)) * 0x9E3779B1U


cdef inline uint32_t text_tag(const uint8_t* text, int64_t size) noexcept nogil:
    cdef uint64_t code = size, word = 0
    cdef uint32_t low, high
    cdef int64_t at = 0
    if size >= 8:
        while at + 8 < size:
            memcpy(&word, text + at, 8)
            code = (code ^ word) * 0x9E3779B97F4A7C15ULL
            code ^= code >> 32
            at += 8
        memcpy(&word, text + size - 8, 8)
    elif size >= 4:
        memcpy(&low, text, 4)
        memcpy(&high, text + size - 4, 4)
        word = <uint64_t>high << 32 | low
    elif size:
        word = text[0] << 24 | text[size >> 1] << 16 | text[size - 1] << 8
    code = (code ^ word) * 0xD6E8FEB86659FD93ULL
    return (code ^ (code >> 32)) * 0x9E3779B97F4A7C15ULL >> 32


@cython.final
cdef class Ids:
    """Holds either integers or texts.

    A new id is added. With `add` false it gets the position one past the last, and several threads may look at once.
    """

    cdef Ints memory
    cdef Bucket* buckets
    cdef size_t bucket_count
    cdef Longs keys  # This holds each integer, or where each text ends.
    cdef Bytes letters
    cdef bint wide
    cdef readonly bint textual

    def __cinit__(self, bint textual, Py_ssize_t expected=0):
        self.textual = textual
        self.resize(min(max(expected, 16), MOST_IDS))

    def __len__(self):
        return self.keys.size()

    def number_integers(self, const int64_t[::1] values, const uint8_t[::1] skipped=None, bint add=True):
        """The position of each value. Skipped ones get -1."""
        if self.textual or not self.bucket_count:
            raise TypeError("these ids are texts, or frozen")
        cdef size_t count = values.shape[0], i
        cdef Py_ssize_t at
        cdef bint skipping = skipped is not None, wide
        result = np.empty(count, np.int32)
        cdef int32_t[::1] out = result
        cdef uint32_t[RING + 1] tags
        cdef uint64_t bits = 0
        with nogil:
            for i in range(count):
                bits |= values[i]
            wide = self.wide or bits >> 32 != 0
            if add:
                self.wide = wide
            for i in range(count + 2 * AHEAD):
                if i < count:
                    tags[i & RING] = integer_tag(values[i])
                    prefetch(self.home(tags[i & RING]))
                if wide and AHEAD <= i < count + AHEAD:
                    prefetch(self.keys.data() + self.likely(tags[(i - AHEAD) & RING]))
                at = i - 2 * AHEAD
                if at >= 0 and skipping and skipped[at]:
                    out[at] = ABSENT
                elif at >= 0:
                    out[at] = self.number_integer(values[at], tags[at & RING], wide, add)
        return result

    def number_texts(
        self, const uint8_t[::1] letters, const int64_t[::1] starts, const int64_t[::1] ends, bint add=True
    ):
        """The position of each text. Empty ones get -1."""
        if not self.textual or not self.bucket_count:
            raise TypeError("these ids are integers, or frozen")
        cdef Py_ssize_t count = starts.shape[0], i, at
        cdef const uint8_t* base = &letters[0] if letters.shape[0] else NULL
        cdef uint32_t[RING + 1] tags
        cdef int32_t[RING + 1] likely
        result = np.empty(count, np.int32)
        cdef int32_t[::1] out = result
        with nogil:
            for i in range(count + 3 * AHEAD):
                if i < count:
                    tags[i & RING] = text_tag(base + starts[i], ends[i] - starts[i])
                    prefetch(self.home(tags[i & RING]))
                at = i - AHEAD
                if 0 <= at < count:
                    likely[at & RING] = self.likely(tags[at & RING])
                    prefetch(self.keys.data() + likely[at & RING])
                at -= AHEAD
                if 0 <= at < count and likely[at & RING]:
                    prefetch(self.letters.data() + self.keys[likely[at & RING] - 1])
                at -= AHEAD
                if at >= 0:
                    out[at] = self.number_text(base + starts[at], ends[at] - starts[at], tags[at & RING], add)
        return result

    def integers(self):
        return to_array(self.keys)

    def texts(self, Py_ssize_t start, Py_ssize_t stop):
        """The ids in a range of positions, as strings."""
        cdef Py_ssize_t i
        if not 0 <= start <= stop <= <Py_ssize_t>self.keys.size():
            raise IndexError("no ids have these positions")
        if not self.textual:
            return [str(self.keys[i]) for i in range(start, stop)]
        cdef const char* letters = <const char*>self.letters.data()
        return [
            PyUnicode_DecodeUTF8(letters + self.start_of(i), self.keys[i] - self.start_of(i), NULL)
            for i in range(start, stop)
        ]

    def start_with(self, uint8_t letter):
        """Whether each id starts with this letter."""
        result = np.zeros(self.keys.size(), np.uint8)
        cdef uint8_t[::1] out = result
        cdef Py_ssize_t i
        for i in range(out.shape[0] if self.textual else 0):
            out[i] = self.letters[self.start_of(i)] == letter
        return result.view(bool)

    def freeze(self):
        """Free the hash table. The ids can still be read, and no more can be added."""
        cdef Ints nothing
        self.memory.swap(nothing)
        self.bucket_count = 0

    cdef inline Bucket* home(self, uint32_t tag) noexcept nogil:
        return self.buckets + (<uint64_t>tag * self.bucket_count >> 32)

    cdef inline Bucket* after(self, Bucket* bucket) noexcept nogil:
        return bucket + 1 if bucket + 1 < self.buckets + self.bucket_count else self.buckets

    cdef inline int64_t start_of(self, int32_t position) noexcept nogil:
        return self.keys[position - 1] if position else 0

    cdef inline int32_t likely(self, uint32_t tag) noexcept nogil:
        """A position to fetch ahead: that of the id with this tag, if it is in its own bucket."""
        cdef uint32_t position = entry_in(self.home(tag), tag) - 1
        return position if position < self.keys.size() else 0

    cdef inline int32_t number_integer(self, int64_t value, uint32_t tag, bint wide, bint add) except -2 nogil:
        cdef Bucket* bucket = self.home(tag)
        cdef uint32_t position = entry_in(bucket, tag) - 1
        if position < self.keys.size() and (not wide or self.keys[position] == value):
            return position
        if <int32_t>position != ABSENT or bucket.entries[WAYS - 1]:
            position = self.search(tag, value, NULL)
            if <int32_t>position != ABSENT:
                return position
        return self.insert(tag, value) if add else <int32_t>self.keys.size()

    cdef inline int32_t number_text(self, const uint8_t* text, int64_t size, uint32_t tag, bint add) except -2 nogil:
        if not size:
            return ABSENT
        cdef Bucket* bucket = self.home(tag)
        cdef uint32_t position = entry_in(bucket, tag) - 1
        if position < self.keys.size() and self.holds(position, size, text):
            return position
        if <int32_t>position != ABSENT or bucket.entries[WAYS - 1]:
            position = self.search(tag, size, text)
            if <int32_t>position != ABSENT:
                return position
        if not add:
            return self.keys.size()
        make_room(self.letters, self.letters.size() + size)
        self.letters.insert(self.letters.end(), text, text + size)
        return self.insert(tag, self.letters.size())

    cdef inline bint holds(self, int32_t position, int64_t value, const uint8_t* text) noexcept nogil:
        """Whether an id is this integer, or this text of `value` bytes."""
        if not text:
            return self.keys[position] == value
        cdef int64_t start = self.start_of(position)
        return self.keys[position] - start == value and not (value and memcmp(&self.letters[start], text, value))

    cdef int32_t search(self, uint32_t tag, int64_t value, const uint8_t* text) noexcept nogil:
        """Search entry by entry, as full buckets and shared tags require."""
        cdef Bucket* bucket = self.home(tag)
        cdef int32_t way
        while True:
            for way in range(WAYS):
                if not bucket.entries[way]:
                    return ABSENT
                if bucket.tags[way] == tag and self.holds(bucket.entries[way] - 1, value, text):
                    return bucket.entries[way] - 1
            bucket = self.after(bucket)

    cdef inline int32_t insert(self, uint32_t tag, int64_t key) except -2 nogil:
        self.keys.push_back(key)
        self.place(tag, self.keys.size())
        if self.keys.size() > IDS_A_BUCKET * self.bucket_count:
            self.resize(2 * self.keys.size())
        return self.keys.size() - 1

    cdef inline void place(self, uint32_t tag, int32_t entry) noexcept nogil:
        cdef Bucket* bucket = self.home(tag)
        cdef int32_t used = 0, way
        while bucket.entries[WAYS - 1]:
            bucket = self.after(bucket)
        for way in range(WAYS):
            used += bucket.entries[way] != 0
        bucket.tags[used], bucket.entries[used] = tag, entry

    cdef int resize(self, size_t count) except -1 nogil:
        cdef Ints old_memory, memory
        cdef Bucket* old = self.buckets
        cdef size_t old_count = self.bucket_count, new_count = count // (IDS_A_BUCKET - 1) + 1, i
        cdef int32_t way
        if self.keys.size() >= MOST_IDS:
            with gil:
                raise MemoryError("a table holds at most 2^29 ids")
        make_room(self.keys, IDS_A_BUCKET * new_count + 1)
        fill(memory, (new_count + 1) * 2 * WAYS, 0)
        old_memory.swap(self.memory)
        self.memory.swap(memory)
        self.buckets = <Bucket*>((<size_t>self.memory.data() // sizeof(Bucket) + 1) * sizeof(Bucket))
        self.bucket_count = new_count
        for i in range(old_count):
            for way in range(WAYS):
                if old[i].entries[way]:
                    self.place(old[i].tags[way], old[i].entries[way])
        return 0


def strip_negations(const uint8_t[::1] letters, const int64_t[::1] offsets):
    """For texts such as `~id`: where each id starts, and whether it is negated."""
    cdef Py_ssize_t count = offsets.shape[0] - 1, i
    cdef int64_t at
    starts, negated = np.empty(count, np.int64), np.zeros(count, np.uint8)
    cdef int64_t[::1] start = starts
    cdef uint8_t[::1] sign = negated
    with nogil:
        for i in range(count):
            at = offsets[i]
            while at + 1 < offsets[i + 1] and (letters[at] == c"~" or letters[at] == c" "):
                sign[i] ^= letters[at] == c"~"
                at += 1
            start[i] = at
    return starts, negated
