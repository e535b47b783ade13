/* Which backends this CPU can run. */
#include "roipool.h"

extern const rp_backend rp_neon_backend, rp_avx2_backend, rp_scalar_backend;

const rp_backend *rp_backend_at(int index) {
#if defined(__aarch64__)
    if (index-- == 0)
        return &rp_neon_backend;
#elif defined(__x86_64__)
    /* Every CPU that has these two also has F16C. */
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && index-- == 0)
        return &rp_avx2_backend;
#endif
    return index == 0 ? &rp_scalar_backend : NULL;
}
