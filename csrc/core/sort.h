/* A stable sort of (key, payload) pairs that are packed into 64 bits. */
#ifndef RP_SORT_H
#define RP_SORT_H

#include "core/elements.h"

typedef uint64_t rp_pair;

INLINE rp_pair pair_of(uint32_t key, uint32_t payload) { return (rp_pair)key << 32 | payload; }
INLINE uint32_t pair_key(rp_pair pair) { return (uint32_t)(pair >> 32); }
INLINE uint32_t pair_payload(rp_pair pair) { return (uint32_t)pair; }

/* Maps float bits to a key that rises as the float falls, and back again. */
INLINE uint32_t flip_order(uint32_t bits) { return bits >> 31 ? bits : bits ^ 0x7fffffff; }
/* Adding zero gives both zeros one key. */
INLINE uint32_t falling_key(float score) { return flip_order(float_bits(score + 0.0f)); }
INLINE float key_score(uint32_t key) { return bits_float(flip_order(key)); }

/* Sorts by rising key. `spare` is as long as `pairs`, and `count` is below 2^32. */
void rp_sort(rp_pair *pairs, rp_pair *spare, ptrdiff_t count);

#endif
