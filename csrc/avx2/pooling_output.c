/* Writing an output that is too large for the cache. On x86 a plain store reads its line from
 * memory first; a streaming store of a whole line does not. Cortex-A cores notice such runs by
 * themselves. */
#include "pooling/slice.h"
#include "simd.h"

/* A shorter block has too few whole lines to gain. */
enum { SHORTEST_STREAM = 4 * LINE };

static void write_block(const rp_loops *loops, const slice *s, char *to, ptrdiff_t cells,
                        strided lines, char *room) {
    const ptrdiff_t bytes = s->channels * s->tensor->plane_stride;
    if (bytes < SHORTEST_STREAM) {
        write_planes(loops, s->size, (strided){to, s->tensor->plane_stride}, lines, s->channels,
                     cells);
        return;
    }
    /* The lines that the block shares with its neighbours have to be read. */
    __builtin_prefetch(to, 1), __builtin_prefetch(to + bytes - 1, 1);
    char *from = room + (uintptr_t)to % LINE;
    write_planes(loops, s->size, (strided){from, s->tensor->plane_stride}, lines, s->channels,
                 cells);
    const ptrdiff_t head = (ptrdiff_t)(-(uintptr_t)to % LINE), tail = (bytes - head) % LINE;
    for (ptrdiff_t i = head; i < bytes - tail; i += sizeof(vec))
        _mm256_stream_ps((float *)(to + i), vec_load(from + i));
    memcpy(to, from, (size_t)head);
    memcpy(to + bytes - tail, from + bytes - tail, (size_t)tail);
}

void rp_init_output_avx2(rp_loops *loops) { loops->write_block = write_block; }
