/* Prior boxes, and boxes that are coded relative to them. */
#include "base.h"

/* log(1000 / 16): no box grows to more than 62.5 times its prior. */
#define LARGEST_LOG_SIZE 4.1351666f
/* Linear sizes stop here, where a corner is still finite. */
#define LARGEST_SIZE (FLT_MAX / 2)

/* NaN passes through. */
static float limit(float v, float low, float high) { return v < low ? low : v > high ? high : v; }

void rp_prior_boxes(const rp_prior_grid *grid, float *boxes) {
    for (ptrdiff_t row = 0; row < grid->rows; row++)
        for (ptrdiff_t column = 0; column < grid->columns; column++) {
            float centre[2] = {((float)column + grid->offset) * grid->step[0],
                               ((float)row + grid->offset) * grid->step[1]};
            for (ptrdiff_t shape = 0; shape < grid->shape_count; shape++)
                for (int corner = 0; corner < 4; corner++) {
                    int axis = corner % 2;
                    float half = grid->shapes[2 * shape + axis] / 2;
                    float v = (centre[axis] + (corner < 2 ? -half : half)) / grid->image[axis];
                    *boxes++ = grid->clip ? limit(v, 0, 1) : v;
                }
        }
}

void rp_decode_boxes(const rp_coding *coding, float *boxes) {
    for (ptrdiff_t i = 0; i < coding->count; i++, boxes += 4) {
        const float *delta = coding->deltas + 4 * i, *prior = coding->priors + 4 * i;
        const float *variance = coding->variances + coding->variance_step * i;
        for (int axis = 0; axis < 2; axis++) {
            int d = axis ^ coding->y_first;
            float side = prior[axis + 2] - prior[axis];
            float centre = (prior[axis] + side / 2) + delta[d] * variance[d] * side;
            float size = delta[d + 2] * variance[d + 2];
            if (!coding->linear)
                size = expf(limit(size, -INFINITY, LARGEST_LOG_SIZE));
            float half = limit(size * side, -LARGEST_SIZE, LARGEST_SIZE) / 2;
            boxes[axis] = centre - half;
            boxes[axis + 2] = centre + half;
        }
    }
}
