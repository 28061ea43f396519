# Tosses of a biased coin, 64 at a time: one to each bit of a word.

from libc.math cimport ldexp
from libc.stdint cimport uint64_t


cdef inline uint64_t next_word(uint64_t* state) noexcept nogil:
    """SplitMix64."""
    state[0] += 0x9E3779B97F4A7C15ULL
    cdef uint64_t word = (state[0] ^ state[0] >> 30) * 0xBF58476D1CE4E5B9ULL
    word = (word ^ word >> 27) * 0x94D049BB133111EBULL
    return word ^ word >> 31


cdef inline uint64_t toss(uint64_t* state, uint64_t threshold, uint64_t lanes) noexcept nogil:
    """Compare a random number in each lane with the threshold, digit by digit. Each word decides half of the lanes."""
    cdef uint64_t below = 0, decided
    while lanes and threshold:
        decided = lanes & next_word(state)
        below |= decided & -(threshold >> 63)
        lanes ^= decided
        threshold <<= 1
    return below


cdef inline uint64_t threshold_of(double chance) noexcept nogil:
    return <uint64_t>ldexp(chance, 64) if chance < 1 else ~<uint64_t>0
