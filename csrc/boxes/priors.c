/* The prior boxes of one feature map. */
#include "boxes/priors.h"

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
                    *boxes++ = grid->clip ? clamp_float(v, 0, 1) : v;
                }
        }
}
