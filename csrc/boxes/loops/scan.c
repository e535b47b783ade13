/* The scan tests 64 bytes of eight rows at once, and looks closer only where one passes. */
#include "boxes/loops.h"
#include "simd.h"

enum { ROWS_AT_ONCE = 8 };

typedef uint64_t chunk_words __attribute__((vector_size(CHUNK)));

/* With these bits flipped, every comparison is one of signed integers, for at least the floor. */
INLINE uint32_t flipped_bits(rp_comparison comparison) {
    switch (comparison) {
    case AT_LEAST_U8: return 0x80;
    case AT_LEAST_U16: return 0x8000;
    case AT_MOST_U16: return 0x7fff;
    case AT_MOST_U32: return 0x7fffffff;
    default: return 0;
    }
}

/* Sets every bit of the lanes that are below the floor, in a `result` vector read from `p`. */
#define BELOW_AS(lane, result, comparison, p, bits)                                                \
    __extension__({                                                                                \
        lane __attribute__((vector_size(sizeof(result)))) lanes;                                   \
        memcpy(&lanes, p, sizeof lanes);                                                           \
        const lane flip = (lane)flipped_bits(comparison);                                          \
        (result)((lanes ^ flip) < (lane)((lane)(bits) ^ flip));                                    \
    })
#define BELOW(result, comparison, p, bits)                                                         \
    (compared_size(comparison) == 1   ? BELOW_AS(int8_t, result, comparison, p, bits)              \
     : compared_size(comparison) == 2 ? BELOW_AS(int16_t, result, comparison, p, bits)             \
                                      : BELOW_AS(int32_t, result, comparison, p, bits))

#define IS_neon 1
#if PER_BACKEND(IS)
#include "neon/boxes_scan.h"
#else
/* Whether a value reaches the floor, in so many rows of 16 or 64 bytes. */
INLINE bool any_reaches(rp_comparison comparison, const char *p, ptrdiff_t stride, int rows,
                        int bytes, uint32_t bits) {
    typedef uint64_t words __attribute__((vector_size(sizeof(vec))));
    words below = ~(words){0};
    chunk_words chunk_below = ~(chunk_words){0};
    UNROLL for (int row = 0; row < rows; row++) {
        const char *first = p + row * stride;
        if (bytes < LINE) {
            chunk_below &= BELOW(chunk_words, comparison, first, bits);
        } else {
            EACH_VEC (i)
                below &= BELOW(words, comparison, first + i * (int)sizeof(vec), bits);
        }
    }
    uint64_t all = chunk_below[0] & chunk_below[1];
    UNROLL for (size_t i = 0; i < sizeof(vec) / sizeof all; i++) all &= below[i];
    return all != UINT64_MAX;
}
#endif

/* Lists those of 16 bytes of values, past the first `skipped` bytes, that reach the floor. */
INLINE uint16_t *list_chunk(rp_comparison comparison, const char *p, ptrdiff_t skipped,
                            uint32_t bits, ptrdiff_t index, uint16_t *hits) {
    const unsigned size = (unsigned)compared_size(comparison);
    const chunk_words below = BELOW(chunk_words, comparison, p, bits);
    if ((below[0] & below[1]) == UINT64_MAX)
        return hits;
    /* The product gathers the lowest bit of each value of a word into its top byte. */
    const uint64_t lowest = UINT64_MAX / (UINT64_MAX >> (64 - 8 * size));
    const uint64_t gather = 0x0102040810204080;
    unsigned starts = (unsigned)((~below[0] & lowest) * gather >> 56) |
                      (unsigned)((~below[1] & lowest) * gather >> 56) << 8;
    for (starts &= ~0u << skipped; starts; starts &= starts - 1)
        *hits++ = (uint16_t)(index + (ptrdiff_t)((unsigned)__builtin_ctz(starts) / size));
    return hits;
}

/* Lists bytes [start, stop) of a row, where `stop` is at least 16. `index` is the row's first. */
INLINE uint16_t *list_bytes(rp_comparison comparison, const char *row, ptrdiff_t start,
                            ptrdiff_t stop, uint32_t bits, ptrdiff_t index, uint16_t *hits) {
    for (; start < stop; start += CHUNK) {
        ptrdiff_t at = least(start, stop - CHUNK); /* the last chunk overlaps */
        hits =
            list_chunk(comparison, row + at, start - at, bits,
                       index + (ptrdiff_t)((size_t)at / (size_t)compared_size(comparison)), hits);
    }
    return hits;
}

INLINE uint16_t *list_strided(rp_comparison comparison, const char *p, ptrdiff_t stride,
                              ptrdiff_t count, uint32_t bits, ptrdiff_t index, uint16_t *hits) {
    for (ptrdiff_t next = 0; next < count;) {
        for (; next + ROWS_AT_ONCE <= count; next += ROWS_AT_ONCE) {
            const char *first = p + next * stride;
            UNROLL for (int i = 0; i < ROWS_AT_ONCE; i++) {
                if (reaches(comparison, first + i * stride, bits))
                    goto look_closer;
            }
        }
    look_closer:
        for (ptrdiff_t stop = least(next + ROWS_AT_ONCE, count); next < stop; next++)
            if (reaches(comparison, p + next * stride, bits))
                *hits++ = (uint16_t)(index + next);
    }
    return hits;
}

/* Where rows of at least 64 bytes have a hit: the first line from `at` on, or else `bytes`. */
INLINE ptrdiff_t skip_lines(rp_comparison comparison, const char *first, ptrdiff_t stride,
                            ptrdiff_t at, ptrdiff_t bytes, uint32_t bits) {
    for (const ptrdiff_t last = bytes - LINE; at < bytes; at += LINE)
        if (any_reaches(comparison, first + least(at, last), stride, ROWS_AT_ONCE, LINE, bits))
            return at;
    return bytes;
}

/* Of rows of just 16 or 64 bytes: the first from `top` on that is within eight of a hit or of the
 * end. */
INLINE ptrdiff_t skip_rows(rp_comparison comparison, const rp_matrix *m, int bytes, ptrdiff_t top,
                           uint32_t bits) {
    while (top + ROWS_AT_ONCE <= m->rows &&
           !any_reaches(comparison, matrix_at(m, top, 0), m->row_stride, ROWS_AT_ONCE, bytes, bits))
        top += ROWS_AT_ONCE;
    return top;
}

INLINE uint16_t *list_block(rp_comparison comparison, const rp_matrix *block, uint32_t bits,
                            ptrdiff_t index, uint16_t *hits) {
    const rp_matrix m = *block;
    const ptrdiff_t size = compared_size(comparison), bytes = m.columns * size;
    if (m.column_stride != size || bytes < CHUNK) {
        for (ptrdiff_t row = 0; row < m.rows; row++)
            hits = list_strided(comparison, matrix_at(&m, row, 0), m.column_stride, m.columns, bits,
                                index + row * m.columns, hits);
        return hits;
    }
    for (ptrdiff_t top = 0; top < m.rows; top += ROWS_AT_ONCE) {
        if (bytes == LINE)
            top = skip_rows(comparison, &m, LINE, top, bits);
        else if (bytes == CHUNK)
            top = skip_rows(comparison, &m, CHUNK, top, bits);
        if (top == m.rows)
            break;
        const ptrdiff_t bottom = least(top + ROWS_AT_ONCE, m.rows);
        const bool long_rows = bytes >= LINE, together = bytes > LINE && m.rows >= ROWS_AT_ONCE;
        const char *first = matrix_at(&m, together ? bottom - ROWS_AT_ONCE : 0, 0);
        for (ptrdiff_t at = 0; at < bytes; at += LINE) {
            if (together &&
                (at = skip_lines(comparison, first, m.row_stride, at, bytes, bits)) == bytes)
                break;
            const ptrdiff_t stop = least(at + LINE, bytes);
            const char *p = matrix_at(&m, top, 0);
            for (ptrdiff_t row = top; row < bottom; row++, p += m.row_stride)
                if (!long_rows || any_reaches(comparison, p + stop - LINE, 0, 1, LINE, bits))
                    hits = list_bytes(comparison, p, at, stop, bits, index + row * m.columns, hits);
        }
    }
    return hits;
}

NOINLINE uint16_t *list_hits(const rp_matrix *block, const rp_floor *floor, ptrdiff_t index,
                             uint16_t *hits) {
#define CASE(comparison)                                                                           \
    case comparison: return list_block(comparison, block, floor->bits, index, hits)
    switch (floor->comparison) {
        CASE(AT_LEAST_U8);
        CASE(AT_LEAST_I8);
        CASE(AT_LEAST_U16);
        CASE(AT_LEAST_I16);
        CASE(AT_MOST_U16);
        CASE(AT_LEAST_I32);
    default: return list_block(AT_MOST_U32, block, floor->bits, index, hits);
    }
#undef CASE
}

ptrdiff_t PER_BACKEND(rp_reaching)(const rp_matrix *block, const rp_floor *floor, uint16_t *hits) {
    rp_matrix m = *block;
    m.data += floor->offset;
    const ptrdiff_t size = compared_size(floor->comparison), count = m.rows * m.columns;
    if (m.rows > 1 && m.row_stride != m.columns * m.column_stride)
        return list_hits(&m, floor, 0, hits) - hits;
    /* One flat run: take what there is of it as rows of 64 bytes, and then the rest. */
    uint16_t *end = hits;
    ptrdiff_t done = 0;
    if (m.column_stride == size && count * size >= ROWS_AT_ONCE * LINE) {
        const rp_matrix lines = {m.data, m.type, count * size / LINE, LINE / size, LINE, size};
        end = list_hits(&lines, floor, 0, end);
        done = lines.rows * lines.columns;
    }
    if (done < count) {
        const rp_matrix rest = {matrix_at(&m, 0, done), m.type, 1,
                                count - done,           0,      m.column_stride};
        end = list_hits(&rest, floor, done, end);
    }
    return end - hits;
}

/* For `leading`: a block whose columns are the classes beside a background at either end. */
typedef struct {
    rp_matrix classes;
    const char *background;
    float lead;
} contest;

/* These two set how many rows they have judged, and move `*rows` past those that they list. */
INLINE void leading_across(rp_type type, contest c, ptrdiff_t *judged, uint16_t **rows) {
    const rp_matrix m = c.classes;
    const ptrdiff_t step = VEC_FLOATS * type_size(type);
    const ptrdiff_t last = m.columns * type_size(type) - step;
    for (ptrdiff_t row = 0; row < m.rows; row++) {
        const char *p = matrix_at(&m, row, 0), *rival = c.background + row * m.row_stride;
        vec floor = vec_splat((float)read_value(type, rival) + c.lead);
        vec any = vec_at_least(vec_widen(type, p + last, 0), floor);
        for (ptrdiff_t at = 0; at < last; at += step)
            any = vec_or(any, vec_at_least(vec_widen(type, p + at, 0), floor));
        if (vec_bits(any))
            *(*rows)++ = (uint16_t)row;
    }
    *judged = m.rows;
}

INLINE void leading_down(rp_type type, contest c, ptrdiff_t *judged, uint16_t **rows) {
    const rp_matrix m = c.classes;
    const ptrdiff_t step = VEC_FLOATS * type_size(type);
    ptrdiff_t row = 0;
    for (; row + LINE_FLOATS <= m.rows; row += LINE_FLOATS) {
        group floor, any = group_of(vec_splat(0));
        EACH_VEC (i)
            floor.val[i] = vec_add(vec_widen(type, c.background + row * m.row_stride + i * step, 0),
                                   vec_splat(c.lead));
        for (ptrdiff_t column = 0; column < m.columns; column++) {
            const char *p = matrix_at(&m, row, column);
            EACH_VEC (i)
                any.val[i] = vec_or(any.val[i],
                                    vec_at_least(vec_widen(type, p + i * step, 0), floor.val[i]));
        }
        for (unsigned lanes = group_bits(any); lanes; lanes &= lanes - 1)
            *(*rows)++ = (uint16_t)(row + __builtin_ctz(lanes));
    }
    *judged = row;
}

INLINE void leading_singly(rp_type type, const rp_matrix *block, ptrdiff_t background, float lead,
                           ptrdiff_t row, uint16_t **rows) {
    const rp_matrix m = *block;
    for (; row < m.rows; row++) {
        const double floor = read_value(type, matrix_at(&m, row, background)) + lead;
        for (ptrdiff_t column = background == 0; column < m.columns; column++)
            if (read_value(type, matrix_at(&m, row, column)) >= floor && column != background) {
                *(*rows)++ = (uint16_t)row;
                break;
            }
    }
}

ptrdiff_t PER_BACKEND(rp_leading)(const rp_matrix *block, ptrdiff_t background, float lead,
                                  uint16_t *rows) {
    const rp_type type = block->type;
    uint16_t *end = rows;
    ptrdiff_t judged = 0;
    if (type > RP_I8) {
        leading_singly(type, block, background, lead, 0, &end);
        return end - rows;
    }
    if (background == 0 || background == block->columns - 1) {
        contest c = {*block, matrix_at(block, 0, background), lead};
        c.classes.data = matrix_at(block, 0, background == 0);
        c.classes.columns--;
        if (block->column_stride == type_size(type) && c.classes.columns >= VEC_FLOATS)
            WITH_CONSTANT_TYPE(type, leading_across, c, &judged, &end);
        else if (block->row_stride == type_size(type))
            WITH_CONSTANT_TYPE(type, leading_down, c, &judged, &end);
    }
    WITH_CONSTANT_TYPE(type, leading_singly, block, background, lead, judged, &end);
    return end - rows;
}
