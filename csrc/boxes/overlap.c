#include "boxes/overlap.h"

#include "boxes/loops.h"

/* A sum of two floats that is made in double and then rounded is their sum in float. */
void rp_to_xyxy(rp_box_rows rows, rp_row_format format, void *corners) {
    const bool f64 = rows.f64;
    for (ptrdiff_t row = 0; row < rows.count; row++)
        for (ptrdiff_t i = 4 * row; i < 4 * row + 2; i++) {
            const double a = real_at(rows.data, f64, i), b = real_at(rows.data, f64, i + 2);
            double low = a, high = b;
            if (format == RP_FROM_XYWH)
                high = a + b;
            else if (format == RP_FROM_CXCYWH)
                low = a - b / 2, high = a + b / 2;
            else if (b < a)
                low = b, high = a;
            if (f64)
                ((double *)corners)[i] = low, ((double *)corners)[i + 2] = high;
            else
                ((float *)corners)[i] = (float)low, ((float *)corners)[i + 2] = (float)high;
        }
}

bool rp_mostly_inverted(const void *corners, bool f64, ptrdiff_t count) {
    ptrdiff_t inverted = 0, proper = 0;
    for (ptrdiff_t i = 0; i < count && 2 * proper < count; i++) {
        double x1 = real_at(corners, f64, 4 * i), y1 = real_at(corners, f64, 4 * i + 1);
        double x2 = real_at(corners, f64, 4 * i + 2), y2 = real_at(corners, f64, 4 * i + 3);
        if (x2 > x1 && y2 > y1)
            proper++;
        else
            inverted += x2 < x1 || y2 < y1;
    }
    return inverted >= 2 && inverted > proper;
}

ptrdiff_t rp_first_beyond(const void *values, bool f64, ptrdiff_t count, double limit) {
    for (ptrdiff_t i = 0; i < count; i++)
        if (!(fabs(real_at(values, f64, i)) <= limit))
            return i;
    return -1;
}

void rp_box_iou(rp_box_rows a, rp_box_rows b, float *out, ptrdiff_t pitch,
                const rp_box_loops *loops) {
    if (!a.f64) {
        loops->iou_matrix(a, b, out, pitch);
        return;
    }
    for (ptrdiff_t i = 0; i < a.count; i++)
        for (ptrdiff_t j = 0; j < b.count; j++)
            out[i * pitch + j] =
                (float)iou_f64((const double *)a.data + 4 * i, (const double *)b.data + 4 * j);
}
