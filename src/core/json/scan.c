/* A block's bytes are sorted into masks, with a bit for each byte and the first byte lowest. Only
 * that step is written twice: for AVX2, and in the compiler's portable vectors. */
#include "json/scan.h"

#include "json/key.h"
#include "json/plain.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

#define EVEN_BITS UINT64_C(0x5555555555555555)
#define LAST_BIT (UINT64_C(1) << (JSON_SCAN_BLOCK - 1))

enum {
    USUAL_STRINGS = 6, /* in a block */
    BRACE_BIT = '{' - '[',
};

typedef struct block_masks {
    uint64_t quotes;
    uint64_t backslashes;
    uint64_t unprintable; /* control characters, and all beyond ASCII */
    uint64_t opening;     /* brackets and braces */
    uint64_t closing;
} block_masks;

/* The block at `offset`. A last one that is short is copied, lest it be read past its end. */
ALWAYS_INLINE const char *block_at(bytes text, size_t offset, char padded[JSON_SCAN_BLOCK]) {
    size_t left = text.length - offset;
    if (left >= JSON_SCAN_BLOCK)
        return text.data + offset;
    memset(padded, ' ', JSON_SCAN_BLOCK);
    return memcpy(padded, text.data + offset, left);
}

/* The bytes that follow an escaping backslash: in a run, the first and every other one escapes. */
ALWAYS_INLINE uint64_t find_escaped(json_scan_carry *carry, uint64_t backslashes) {
    uint64_t first = carry->is_escaped;
    backslashes &= ~first;
    uint64_t even_starts = backslashes & ~(backslashes << 1) & EVEN_BITS;
    uint64_t even_runs = backslashes & ~(backslashes + even_starts); /* a sum clears its run */
    uint64_t escaping = backslashes & ~(even_runs ^ EVEN_BITS);
    carry->is_escaped = escaping >> (JSON_SCAN_BLOCK - 1);
    return escaping << 1 | first;
}

/* From each opening quote to just before its closing one: where the quotes so far are odd. */
ALWAYS_INLINE uint64_t find_strings(json_scan_carry *carry, uint64_t quotes) {
    uint64_t inside = quotes;
#pragma GCC unroll 6
    for (int shift = 1; shift < JSON_SCAN_BLOCK; shift *= 2)
        inside ^= inside << shift;
    inside ^= 0 - (uint64_t)carry->is_in_string;
    carry->is_in_string = inside >> (JSON_SCAN_BLOCK - 1);
    return inside;
}

/* The closing quotes of the strings that hold something `special`: added to a string's run of
 * ones, it carries over the end of the run. */
ALWAYS_INLINE uint64_t find_not_plain(json_scan_carry *carry, uint64_t strings, uint64_t special) {
    uint64_t earlier = carry->is_not_plain;
    uint64_t sum = 0;
    carry->is_not_plain = __builtin_add_overflow(strings, (special & strings) | earlier, &sum);
    return sum & ~strings;
}

/* Writes a few more than there are, because a loop of unknown length is mispredicted. */
ALWAYS_INLINE uint16_t *list_ends(uint16_t *out, size_t offset, uint64_t ends, uint64_t not_plain) {
    uint16_t *at = out;
    uint64_t left = ends;
    do {
#pragma GCC unroll 6
        for (int i = 0; i < USUAL_STRINGS; i++, left &= left - 1)
            *at++ = (uint16_t)(offset + (size_t)__builtin_ctzll(left | LAST_BIT));
    } while (left);

    for (; not_plain; not_plain &= not_plain - 1)
        out[__builtin_popcountll(ends & ((not_plain & -not_plain) - 1))] |= JSON_SCAN_NOT_PLAIN;
    return out + __builtin_popcountll(ends);
}

ALWAYS_INLINE void scan_stretch(json_scanner *self, block_masks (*sort_bytes)(const char *block)) {
    const char *stretch = self->unscanned;
    size_t left = (size_t)(self->end - stretch);
    size_t length = left < JSON_SCAN_STRETCH ? left : JSON_SCAN_STRETCH;
    json_scan_carry carry = self->carry;
    uint16_t *out = self->ends;
    uint64_t unusual = 0;
    char padded[JSON_SCAN_BLOCK];
    for (size_t offset = 0; offset < length; offset += JSON_SCAN_BLOCK) {
        block_masks masks = sort_bytes(block_at((bytes){stretch, length}, offset, padded));
        uint64_t escaped = find_escaped(&carry, masks.backslashes);
        uint64_t quotes = masks.quotes & ~escaped;
        uint64_t strings = find_strings(&carry, quotes);
        uint64_t not_plain = find_not_plain(&carry, strings, masks.backslashes | masks.unprintable);
        unusual |= masks.unprintable | (escaped & ~(masks.quotes | masks.backslashes));
        out = list_ends(out, offset, quotes & ~strings, not_plain);
    }
    self->stretch = stretch;
    self->unscanned = stretch + length;
    self->carry = carry;
    self->is_nearly_plain &= unusual == 0;
    self->next = self->ends;
    self->last = out;
}

ALWAYS_INLINE size_t measure_container(bytes text, block_masks (*sort_bytes)(const char *block)) {
    json_scan_carry carry = {0};
    size_t depth = 1;
    uint64_t inner = ~UINT64_C(1); /* the bytes that count: not the first bracket, nor strings */
    char padded[JSON_SCAN_BLOCK];
    for (size_t offset = 0; offset < text.length; offset += JSON_SCAN_BLOCK, inner = UINT64_MAX) {
        block_masks masks = sort_bytes(block_at(text, offset, padded));
        inner &= ~find_strings(&carry, masks.quotes & ~find_escaped(&carry, masks.backslashes));
        uint64_t empty = masks.opening & inner & masks.closing >> 1; /* most, in managedFields */
        uint64_t brackets = (masks.opening | masks.closing) & inner & ~(empty | empty << 1);
        for (; brackets; brackets &= brackets - 1) {
            int place = __builtin_ctzll(brackets);
            depth += 2 * (masks.opening >> place & 1) - 1;
            if (depth == 0)
                return offset + (size_t)place + 1;
        }
    }
    return 0;
}

ALWAYS_INLINE block_masks sort_bytes_portably(const char *block) {
    block_masks masks = {0};
    json_characters each; /* beyond ASCII they are negative */
#pragma GCC unroll 4
    for (size_t at = 0; at < JSON_SCAN_BLOCK; at += sizeof each) {
        memcpy(&each, block + at, sizeof each);
        masks.quotes |= json_gather_marks(each == '"') << at;
        masks.backslashes |= json_gather_marks(each == '\\') << at;
        masks.unprintable |= json_gather_marks((each < ' ') | (each > '~')) << at;
        masks.opening |= json_gather_marks((each | BRACE_BIT) == '{') << at;
        masks.closing |= json_gather_marks((each | BRACE_BIT) == '}') << at;
    }
    return masks;
}

#ifdef __x86_64__

#define WITH_AVX2 __attribute__((target("avx2,bmi,popcnt")))

WITH_AVX2 static inline uint64_t gather_wide_marks(__m256i marks) {
    return (uint32_t)_mm256_movemask_epi8(marks);
}

WITH_AVX2 static inline block_masks sort_bytes_with_avx2(const char *block) {
    typedef signed char characters __attribute__((vector_size(32)));
    block_masks masks = {0};
    characters each;
#pragma GCC unroll 2
    for (size_t at = 0; at < JSON_SCAN_BLOCK; at += sizeof each) {
        memcpy(&each, block + at, sizeof each);
        masks.quotes |= gather_wide_marks((__m256i)(each == '"')) << at;
        masks.backslashes |= gather_wide_marks((__m256i)(each == '\\')) << at;
        masks.unprintable |= gather_wide_marks((__m256i)((each < ' ') | (each > '~'))) << at;
        masks.opening |= gather_wide_marks((__m256i)((each | BRACE_BIT) == '{')) << at;
        masks.closing |= gather_wide_marks((__m256i)((each | BRACE_BIT) == '}')) << at;
    }
    return masks;
}

WITH_AVX2 static void scan_stretch_with_avx2(json_scanner *self) {
    scan_stretch(self, sort_bytes_with_avx2);
}

WITH_AVX2 static size_t measure_container_with_avx2(bytes text) {
    return measure_container(text, sort_bytes_with_avx2);
}

static bool has_avx2(void) {
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi");
}

#endif

static void scan_next_stretch(json_scanner *self) {
#ifdef __x86_64__
    if (!self->is_portable && has_avx2()) {
        scan_stretch_with_avx2(self);
        return;
    }
#endif
    scan_stretch(self, sort_bytes_portably);
}

void json_scanner_start(json_scanner *self, bytes text) {
    memset(self, 0, offsetof(json_scanner, ends));
    self->unscanned = text.data;
    self->end = text.length > 0 ? text.data + text.length : text.data;
    self->is_nearly_plain = true;
}

bool json_scanner_refill(json_scanner *self) {
    while (self->next == self->last && self->unscanned != self->end)
        scan_next_stretch(self);
    return self->next != self->last;
}

size_t json_container_length_portably(bytes text) {
    return measure_container(text, sort_bytes_portably);
}

size_t json_container_length(bytes text) {
#ifdef __x86_64__
    if (has_avx2())
        return measure_container_with_avx2(text);
#endif
    return json_container_length_portably(text);
}
