/* Writing an output that is too large for the cache. On x86 a plain store reads its line from
 * memory first; a streaming store of a whole line does not. Cortex-A cores notice such runs by
 * themselves. */
#include "pooling/slice.h"
#include "simd.h"

/* Copies less than a line in pieces of 2^n bytes. A call to memcpy would cost more than the copy.
 */
INLINE void copy_short(char *to, const char *from, ptrdiff_t bytes) {
    UNROLL for (size_t piece = LINE / 2; piece > 0; piece /= 2) {
        if ((size_t)bytes & piece) {
            memcpy(to, from, piece);
            to += piece;
            from += piece;
        }
    }
}

static void write_block(const rp_loops *loops, const slice *s, char *to, ptrdiff_t cells,
                        strided lines, char *room) {
    const ptrdiff_t bytes = s->channels * s->tensor->plane_stride;
    if (bytes < 4 * LINE) {
        write_planes(loops, s, to, cells, lines);
        return;
    }
    /* The lines that the block shares with its neighbours have to be read. */
    __builtin_prefetch(to, 1), __builtin_prefetch(to + bytes - 1, 1);
    char *from = room + (uintptr_t)to % LINE;
    write_planes(loops, s, from, cells, lines);
    const ptrdiff_t head = (ptrdiff_t)(-(uintptr_t)to % LINE), tail = (bytes - head) % LINE;
    for (ptrdiff_t i = head; i < bytes - tail; i += sizeof(vec))
        _mm256_stream_ps((float *)(to + i), vec_load(from + i));
    copy_short(to, from, head);
    copy_short(to + bytes - tail, from + bytes - tail, tail);
}

void rp_init_output_avx2(rp_loops *loops) { loops->write_block = write_block; }
