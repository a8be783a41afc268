/* Numbers that a seed decides (SplitMix64). Not for secrets. */
#pragma once

#include <stdint.h>

static inline uint64_t random_next(uint64_t *state) {
    uint64_t value = *state += 0x9e3779b97f4a7c15U;
    value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9U;
    value = (value ^ (value >> 27)) * 0x94d049bb133111ebU;
    return value ^ (value >> 31);
}

/* 0 if the bound is. */
static inline uint64_t random_below(uint64_t *state, uint64_t bound) {
    return bound ? random_next(state) % bound : 0;
}

/* At least 0, and less than 1. */
static inline double random_fraction(uint64_t *state) {
    return (double)(random_next(state) >> 11) * 0x1p-53;
}
