/* Dividing a buffer of scratch memory into parts. C never allocates: callers bring the buffer. */
#ifndef RP_CORE_ARENA_H
#define RP_CORE_ARENA_H

#include "core/base.h"

/* Under AddressSanitizer, a part of the scratch is followed by a gap that nothing may touch. */
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
enum { ARENA_GAP = 2 * LINE };
#else
#define ASAN_POISON_MEMORY_REGION(start, bytes) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(start, bytes) ((void)(start), (void)(bytes))
enum { ARENA_GAP = 0 };
#endif

/* Closes the gaps that the scratch's last job left. */
INLINE void reuse_scratch(void *scratch, size_t bytes) {
    ASAN_UNPOISON_MEMORY_REGION(scratch, bytes);
}

/* Hands out line-aligned parts of the scratch. With a null base it only measures, so one function
 * both sizes a layout and lays it out. */
typedef struct {
    char *base;
    size_t used;
} arena;

INLINE arena arena_over(void *scratch) { return (arena){scratch, -(uintptr_t)scratch % LINE}; }
INLINE size_t arena_size(arena a) { return a.used + LINE - 1; }
INLINE void *arena_take(arena *a, ptrdiff_t count, size_t size) {
    void *part = a->base ? a->base + a->used : NULL;
    size_t bytes = ((size_t)count * size + LINE - 1) / LINE * LINE;
    a->used += bytes + ARENA_GAP;
    if (part)
        ASAN_POISON_MEMORY_REGION((char *)part + bytes, ARENA_GAP);
    return part;
}

#endif
