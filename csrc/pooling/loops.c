/* Filling the table of loops: with a backend's families, and then with what suits its CPU better.
 */
#include "loops.h"

typedef void initializer(rp_loops *loops);

#define FAMILIES(each)                                                                             \
    each(rp_init_argmax) each(rp_init_bytes) each(rp_init_convert) each(rp_init_fold)              \
        each(rp_init_move) each(rp_init_planes) each(rp_init_points) each(rp_init_samples)         \
            each(rp_init_spread) each(rp_init_tables)
#define DECLARE(family) initializer family##_scalar, family##_avx2, family##_neon;
#define CALL(family) FOR_BACKEND(family, backend)(loops);

FAMILIES(DECLARE)
initializer rp_init_output_avx2, rp_init_floats_neon, rp_init_maxima_v82, rp_init_bytes_v82;

void rp_init_loops(rp_backend backend, rp_loops *loops) {
    *loops = (rp_loops){0};
    FAMILIES(CALL)
#if defined(__aarch64__)
    if (backend != RP_SCALAR)
        rp_init_floats_neon(loops);
    if (backend == RP_NEON_V82) {
        rp_init_maxima_v82(loops);
        rp_init_bytes_v82(loops);
    }
#elif defined(__x86_64__)
    if (backend == RP_AVX2)
        rp_init_output_avx2(loops);
#endif
}
