/* A stable sort of (key, payload) pairs that are packed into 64 bits. */
#ifndef RP_SORT_H
#define RP_SORT_H

#include "core/elements.h"
#include "core/interrupt.h"

typedef uint64_t rp_pair;

INLINE rp_pair pair_of(uint32_t key, uint32_t payload) { return (rp_pair)key << 32 | payload; }
INLINE uint32_t pair_key(rp_pair pair) { return (uint32_t)(pair >> 32); }
INLINE uint32_t pair_payload(rp_pair pair) { return (uint32_t)pair; }

/* Maps float bits to a key that rises as the float falls. */
INLINE uint32_t flip_order(uint32_t bits) { return bits >> 31 ? bits : bits ^ 0x7fffffff; }
/* Adding zero gives both zeros one key. */
INLINE uint32_t falling_key(float score) { return flip_order(float_bits(score + 0.0f)); }
/* The same for a double, in 64 bits. The sort is stable, so it can take the low half and then the
 * high one. */
INLINE uint64_t wide_falling_key(double score) {
    const uint64_t bits = READ_AS(uint64_t, &(double){score + 0.0});
    return bits >> 63 ? bits : bits ^ INT64_MAX;
}

/* Sorts by rising key. `spare` is as long as `pairs`, and `count` is below 2^32. */
void rp_sort(rp_pair *pairs, rp_pair *spare, ptrdiff_t count);

/* The same, for keys that spread over their 32 bits as scores do, and for lists of any length. If
 * it is interrupted, the pairs are left in some order. */
void rp_sort_scores(rp_pair *pairs, rp_pair *spare, ptrdiff_t count, rp_interrupt *interrupt);

/* A pass over a list, for `i` from 0 up to `count`. It ends early if interrupted. */
enum { PASS_STRETCH = 1 << 18, PASS_WORK = 8 };
#define EACH_UNTIL_INTERRUPTED(i, count, interrupt)                                                \
    for (ptrdiff_t i = 0, end_ = (count), stop_; stop_ = i + least(PASS_STRETCH, end_ - i),        \
                   i < end_ && !interrupted(interrupt, PASS_WORK * (stop_ - i));)                  \
        for (; i < stop_; i++)

#endif
