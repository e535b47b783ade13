/* Inverting a transform, whatever the scales of its rows and columns. */
#include "frames/frames.h"

/* Divides three numbers by the largest of them, rounded to a power of two so that nothing is lost.
 * Returns its exponent. */
static int balance(double *values, ptrdiff_t stride) {
    double largest = 0;
    for (int i = 0; i < 3; i++)
        largest = fmax(largest, fabs(values[i * stride]));
    if (largest > 0x1p-100 && largest < 0x1p100) /* no product of such can leave the range */
        return 0;
    int exponent;
    frexp(largest, &exponent);
    for (int i = 0; i < 3; i++)
        values[i * stride] = ldexp(values[i * stride], -exponent);
    return exponent;
}

bool rp_invert_transform(const double *matrix, ptrdiff_t rows, double *inverse) {
    double m[9] = {[8] = 1};
    memcpy(m, matrix, (size_t)rows * 3 * sizeof *m);
    int row_exponents[3], column_exponents[3];
    for (int i = 0; i < 3; i++)
        row_exponents[i] = balance(m + 3 * i, 1);
    for (int i = 0; i < 3; i++)
        column_exponents[i] = balance(m + i, 3);

    double determinant = 0, magnitude = 0;
    for (int row = 0; row < 3; row++)
        for (int column = 0; column < 3; column++) {
            const double *a = m + (row + 1) % 3 * 3, *b = m + (row + 2) % 3 * 3;
            int next = (column + 1) % 3, last = (column + 2) % 3;
            double plus = a[next] * b[last], minus = a[last] * b[next];
            inverse[3 * column + row] = plus - minus;
            if (row == 2) {
                determinant += m[6 + column] * (plus - minus);
                magnitude += fabs(m[6 + column]) * (fabs(plus) + fabs(minus));
            }
        }
    if (!(fabs(determinant) > 8 * DBL_EPSILON * magnitude)) /* no more than rounding leaves */
        return false;
    /* A factor common to all nine changes no transform, and could leave the range. */
    int common = column_exponents[2] + row_exponents[2];
    for (int i = 0; i < 9; i++) {
        int exponent = column_exponents[i / 3] + row_exponents[i % 3] - common;
        inverse[i] =
            exponent ? ldexp(inverse[i] / determinant, -exponent) : inverse[i] / determinant;
    }
    return true;
}
