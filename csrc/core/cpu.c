#include "core/cpu.h"

#if defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>

/* HWCAP_FPHP, HWCAP_ASIMDHP and HWCAP_ASIMDRDM, which the headers of glibc 2.17 lack. */
enum { V82_FEATURES = 1 << 9 | 1 << 10 | 1 << 12 };
#endif

bool rp_cpu_has(rp_backend backend) {
    switch (backend) {
    case RP_SCALAR: return true;
#if defined(__aarch64__)
    case RP_NEON: return true;
#ifdef __linux__
    case RP_NEON_V82: return (getauxval(AT_HWCAP) & V82_FEATURES) == V82_FEATURES;
#endif
#elif defined(__x86_64__)
    /* Every CPU that has these two also has F16C. */
    case RP_AVX2: return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
#endif
    default: return false;
    }
}
