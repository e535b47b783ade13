/* The IoU of every pair of float32 boxes: a row's box against a vector of columns at a time. */
#include "boxes/loops.h"
#include "simd.h"

/* Columns that are transposed at a time, on the stack. */
enum { BLOCK = 1024 };

typedef struct {
    float x1[BLOCK], y1[BLOCK], x2[BLOCK], y2[BLOCK], area[BLOCK];
} columns;

/* A box without area shares none, so any positive area will do for it, and spares a test for 0/0.
 */
INLINE float positive_area(const float *box) {
    float area = (box[2] - box[0]) * (box[3] - box[1]);
    return area > 0 ? area : 1;
}

INLINE vec shared_length(const float *lows, const float *highs, vec low, vec high) {
    vec end = vec_min(high, vec_load((const char *)highs));
    return vec_max(vec_splat(0), vec_sub(end, vec_max(low, vec_load((const char *)lows))));
}

/* `count` is at least VEC_FLOATS. The last vector overlaps the one before it. */
INLINE void fill_row(const float *box, const columns *c, ptrdiff_t count, float *out) {
    const vec x1 = vec_splat(box[0]), y1 = vec_splat(box[1]);
    const vec x2 = vec_splat(box[2]), y2 = vec_splat(box[3]), area = vec_splat(positive_area(box));
    for (ptrdiff_t next = 0; next < count; next += VEC_FLOATS) {
        ptrdiff_t j = least(next, count - VEC_FLOATS);
        vec shared = vec_mul(shared_length(c->x1 + j, c->x2 + j, x1, x2),
                             shared_length(c->y1 + j, c->y2 + j, y1, y2));
        vec joint = vec_sub(vec_add(area, vec_load((const char *)(c->area + j))), shared);
        vec_store((char *)(out + j), vec_div(shared, joint));
    }
}

void PER_BACKEND(rp_iou_matrix)(rp_box_rows a, rp_box_rows b, float *out, ptrdiff_t pitch) {
    const float *rows = a.data;
    for (ptrdiff_t start = 0; start < b.count; start += BLOCK) {
        const float *first = (const float *)b.data + 4 * start;
        ptrdiff_t count = least(BLOCK, b.count - start);
        if (count < VEC_FLOATS) {
            for (ptrdiff_t i = 0; i < a.count; i++)
                for (ptrdiff_t j = 0; j < count; j++)
                    out[i * pitch + start + j] = iou_f32(rows + 4 * i, first + 4 * j);
            return;
        }
        columns c;
        for (ptrdiff_t j = 0; j < count; j++) {
            const float *box = first + 4 * j;
            c.x1[j] = box[0], c.y1[j] = box[1], c.x2[j] = box[2], c.y2[j] = box[3];
            c.area[j] = positive_area(box);
        }
        for (ptrdiff_t i = 0; i < a.count; i++)
            fill_row(rows + 4 * i, &c, count, out + i * pitch + start);
    }
}
