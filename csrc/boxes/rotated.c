#include "boxes/rotated.h"

INLINE double lesser(double a, double b) { return a < b ? a : b; }
INLINE double greater(double a, double b) { return a > b ? a : b; }
/* NaN gives `low`. */
INLINE double bounded(double v, double low, double high) { return lesser(greater(v, low), high); }

bool rp_read_rotated(const void *boxes, bool f64, ptrdiff_t row, rp_rotated *box) {
    double v[5];
    bool finite = true;
    for (int i = 0; i < 5; i++) {
        v[i] = real_at(boxes, f64, 5 * row + i);
        finite &= isfinite(v[i]) != 0;
    }
    *box = (rp_rotated){v[0], v[1], v[2] / 2, v[3] / 2, cos(v[4]), sin(v[4])};
    return finite;
}

/* Finite, so that a point which lies on a side and moves along it gives no NaN. */
INLINE double inverse(double step) { return 1 / (fabs(step) > 1e-300 ? step : 1e-300); }

/* The area that a polygon shares with the box |x| <= w, |y| <= h is the integral of x dy around it,
 * once every point has been clamped to the box. This is one edge's part, for (x, y) + t (dx, dy)
 * with t from 0 to 1. It is continuous in all its arguments, so collinear edges are no special
 * case, and there is no list of vertices to build. */
INLINE double edge_integral(double x, double y, double dx, double dy, double w, double h) {
    double per_x = inverse(dx), per_y = inverse(dy);
    double top = bounded((-h - y) * per_y, 0, 1), bottom = bounded((h - y) * per_y, 0, 1);
    double start = lesser(top, bottom), stop = greater(top, bottom);
    /* The clamped x is level, then slopes between the two sides, then is level again. */
    double middle =
        (bounded((-w - x) * per_x, start, stop) + bounded((w - x) * per_x, start, stop)) / 2;
    return dy * ((middle - start) * bounded(x + start * dx, -w, w) +
                 (stop - middle) * bounded(x + stop * dx, -w, w));
}

float rp_rotated_iou(const rp_rotated *a, const rp_rotated *b) {
    const rp_rotated r = seen_from(a, b);
    const double w = a->half_width, h = a->half_height;
    /* Boxes that one of the four axes separates give exactly 0, whatever the integral's rounding.
     */
    const rp_rotated turned = {0, 0, w, h, r.cos, r.sin};
    if (fabs(r.x) >= w + half_extent_x(&r) || fabs(r.y) >= h + half_extent_y(&r) ||
        fabs(r.x * r.cos + r.y * r.sin) >= r.half_width + half_extent_x(&turned) ||
        fabs(r.y * r.cos - r.x * r.sin) >= r.half_height + half_extent_y(&turned))
        return 0;

    const double ux = r.half_width * r.cos, uy = r.half_width * r.sin;
    const double vx = -r.half_height * r.sin, vy = r.half_height * r.cos;
    double shared = edge_integral(r.x - ux - vx, r.y - uy - vy, 2 * ux, 2 * uy, w, h) +
                    edge_integral(r.x + ux - vx, r.y + uy - vy, 2 * vx, 2 * vy, w, h) -
                    edge_integral(r.x - ux + vx, r.y - uy + vy, 2 * ux, 2 * uy, w, h) -
                    edge_integral(r.x - ux - vx, r.y - uy - vy, 2 * vx, 2 * vy, w, h);
    const double area_a = 4 * w * h, area_b = 4 * r.half_width * r.half_height;
    shared = bounded(shared, 0, lesser(area_a, area_b));
    return (float)bounded(shared / ((area_a + area_b) - shared), 0, 1);
}

/* Columns that are prepared at a time, on the stack. */
enum { BLOCK = 256 };

void rp_box_iou_rotated(rp_box_rows a, rp_box_rows b, float *out, ptrdiff_t pitch) {
    for (ptrdiff_t start = 0; start < b.count; start += BLOCK) {
        const ptrdiff_t count = least(BLOCK, b.count - start);
        rp_rotated columns[BLOCK], box;
        double reach_x[BLOCK], reach_y[BLOCK];
        for (ptrdiff_t j = 0; j < count; j++) {
            rp_read_rotated(b.data, b.f64, start + j, columns + j);
            reach_x[j] = has_area(columns + j) ? half_extent_x(columns + j) : -INFINITY;
            reach_y[j] = half_extent_y(columns + j);
        }
        for (ptrdiff_t i = 0; i < a.count; i++) {
            float *row = out + i * pitch + start;
            memset(row, 0, (size_t)count * sizeof *row);
            rp_read_rotated(a.data, a.f64, i, &box);
            if (!has_area(&box))
                continue;
            /* Listing the columns whose upright boxes overlap takes no branch to mispredict. */
            const double x = half_extent_x(&box), y = half_extent_y(&box);
            uint16_t near[BLOCK];
            ptrdiff_t near_count = 0;
            for (ptrdiff_t j = 0; j < count; j++) {
                near[near_count] = (uint16_t)j;
                near_count += (fabs(columns[j].x - box.x) < x + reach_x[j]) &
                              (fabs(columns[j].y - box.y) < y + reach_y[j]);
            }
            for (ptrdiff_t k = 0; k < near_count; k++)
                row[near[k]] = rp_rotated_iou(&box, columns + near[k]);
        }
    }
}

/* Ultralytics adds this to each divisor and under each root and logarithm. */
#define EPSILON 1e-7
/* If either Gaussian's determinant is at least this, EPSILON moves their distance by under 0.1% and
 * 0.001. Otherwise it can bring them together from any distance. */
#define REGULAR_DETERMINANT 1e-4

rp_gaussian rp_gaussian_of(const rp_rotated *box) {
    const double along = box->half_width * box->half_width / 3, c = box->cos;
    const double across = box->half_height * box->half_height / 3, s = box->sin;
    return (rp_gaussian){
        box->x,
        box->y,
        along * c * c + across * s * s,
        along * s * s + across * c * c,
        (along - across) * c * s,
        fabs(box->half_width * box->half_height) / 3,
    };
}

double rp_distance_limit(double threshold) {
    return -log(1 + EPSILON - (1 - threshold) * (1 - threshold));
}

bool rp_gaussians_within(const rp_gaussian *a, const rp_gaussian *b, double limit) {
    const double xx = a->xx + b->xx, yy = a->yy + b->yy, xy = a->xy + b->xy;
    const double x = a->x - b->x, y = a->y - b->y, determinant = xx * yy - xy * xy;
    const double apart = (xx * y * y + yy * x * x - 2 * xy * x * y) / (4 * (determinant + EPSILON));
    const double unlike = determinant / (4 * a->root_determinant * b->root_determinant + EPSILON);
    if (unlike >= 1 && apart >= limit)
        return false;
    return EPSILON < limit && apart + log(unlike + EPSILON) / 2 < limit;
}

/* The distance is at least x^2 / (4 (xx1 + xx2)), and likewise in y. */
double rp_gaussian_reach(const rp_gaussian *g, double limit) {
    const bool regular = g->root_determinant * g->root_determinant >= REGULAR_DETERMINANT;
    return regular ? 2 * sqrt(1.01 * greater(limit, 0) + 0.01) : INFINITY;
}
