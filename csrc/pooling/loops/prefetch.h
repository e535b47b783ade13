/* Prefetching the output. A loop that stages a line asks for a line of the output too, so that
 * memory works while the core does, and the last step finds its lines in the cache. */
#ifndef RP_PREFETCH_H
#define RP_PREFETCH_H

#include "simd.h"

/* The two may lie in different arrays. */
INLINE uintptr_t bytes_to(const char *to, const char *from) {
    return (uintptr_t)to - (uintptr_t)from;
}

/* `output_distance` is the bytes from a staged line to the one to fetch, or 0 for none. */
INLINE void fetch_output(const char *staged, uintptr_t output_distance) {
    if (FETCHES_OUTPUT)
        __builtin_prefetch((const char *)((uintptr_t)staged + output_distance));
}

#endif
