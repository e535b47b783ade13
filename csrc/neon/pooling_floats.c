/* Transposing between 16 planes of floats and their lines. With a register for each plane, eight
 * cells take loads and stores of pairs, and no arithmetic on addresses. It wins on the float32 NCHW
 * workloads. */
#include "pooling/loops.h"
#include "simd.h"

enum { PAIR = 2 * QUAD };

/* Of the intrinsics, Clang would make moves of lanes, each just before its use. An in-order core
 * would then wait for every one. */
#define TRANSPOSE_PAIRS(lanes, a, b)                                                               \
    do {                                                                                           \
        const vec first = a, second = b;                                                           \
        __asm__ volatile("trn1 %0." lanes ", %1." lanes ", %2." lanes                              \
                         : "=w"(a)                                                                 \
                         : "w"(first), "w"(second));                                               \
        __asm__ volatile("trn2 %0." lanes ", %1." lanes ", %2." lanes                              \
                         : "=w"(b)                                                                 \
                         : "w"(first), "w"(second));                                               \
    } while (0)

/* Where part `i` is of 4 or 8 cells of 8 planes: counted plane by plane, or line by line. */
INLINE char *part_at(bool in_planes, int cells, char *const *planes, char *lines, ptrdiff_t cell,
                     int i) {
    const int parts = cells / QUAD;
    return in_planes ? planes[i / parts] + (cell + i % parts * QUAD) * (ptrdiff_t)sizeof(float)
                     : lines + (cell + i / 2) * LINE + i % 2 * sizeof(vec);
}

INLINE void move_cells(bool to_lines, int cells, char *const *planes, char *lines, ptrdiff_t cell) {
    const int width = to_lines ? cells / QUAD : 2, height = 2 * cells / width;
    vec v[PAIR][2];
    UNROLL for (int i = 0; i < 2 * cells; i++) v[i / width][i % width] =
        vec_load(part_at(to_lines, cells, planes, lines, cell, i));
    finish_loads();
    UNROLL for (int i = 0; i < cells; i++) {
        const int row = i / width * 2;
        TRANSPOSE_PAIRS("4s", v[row][i % width], v[row + 1][i % width]);
    }
    UNROLL for (int i = 0; i < cells; i++) {
        const int squares = height / QUAD, row = i % squares * QUAD + i / squares % 2,
                  column = i / squares / 2;
        TRANSPOSE_PAIRS("2d", v[row][column], v[row + 2][column]);
    }
    finish_loads();
    UNROLL for (int i = 0; i < 2 * cells; i++) {
        const int squares = height / QUAD, row = i / squares;
        vec_store(part_at(!to_lines, cells, planes, lines, cell, i),
                  v[i % squares * QUAD + row % QUAD][row / QUAD]);
    }
}

INLINE void move_all(bool to_lines, int cells, char *const *planes, char *lines, ptrdiff_t cell) {
    move_cells(to_lines, cells, planes, lines, cell);
    move_cells(to_lines, cells, planes + PAIR, lines + 2 * sizeof(vec), cell);
}

/* The cells that eights leave over come first, so that the pointers never move back. */
INLINE void transpose(bool to_lines, strided from, char *lines, ptrdiff_t cells,
                      ptrdiff_t lookahead) {
    const ptrdiff_t head = cells & (PAIR - 1), size = sizeof(float);
    const char *end = lines + cells * LINE;
    char *planes[LINE_FLOATS];
    planes[0] = from.data + head * size;
    lines += head * LINE;
    UNROLL for (int c = 1; c < LINE_FLOATS; c++) planes[c] = stepped(planes[c - 1], from.pitch);
    if (head % QUAD == 1) {
        UNROLL for (int c = 0; c < LINE_FLOATS; c++) {
            char *plane = planes[c] - head * size, *line = lines - head * LINE + c * size;
            memcpy(to_lines ? line : plane, to_lines ? plane : line, sizeof(float));
        }
    } else if (head % QUAD) {
        move_all(to_lines, QUAD, planes, lines, -head);
    }
    if (head >= QUAD)
        move_all(to_lines, QUAD, planes, lines, -QUAD);
    for (; lines < end; lines = stepped(lines, PAIR * LINE)) {
        /* There are more planes than a hardware prefetcher follows. They alternate, one a line. */
        if (to_lines && (uintptr_t)planes[0] & LINE / 2) {
            UNROLL for (int c = 0; c < PAIR; c++) prefetch_plane(planes[c] + lookahead);
            finish_loads();
        } else if (to_lines) {
            UNROLL for (int c = PAIR; c < LINE_FLOATS; c++) prefetch_plane(planes[c] + lookahead);
        }
        move_all(to_lines, PAIR, planes, lines, 0);
        UNROLL for (int c = 0; c < LINE_FLOATS; c++) planes[c] = stepped(planes[c], PAIR * size);
    }
}

static void floats_to_lines(strided planes, char *lines, ptrdiff_t cells, ptrdiff_t lookahead) {
    transpose(true, planes, lines, cells, lookahead);
}

static void floats_to_planes(strided planes, char *lines, ptrdiff_t cells) {
    transpose(false, planes, lines, cells, 0);
}

void rp_init_floats_neon(rp_loops *loops) {
    loops->floats_to_lines = floats_to_lines;
    loops->floats_to_planes = floats_to_planes;
}
