/* The instruction sets that loops are compiled for, and which of them this CPU has. */
#ifndef RP_CORE_CPU_H
#define RP_CORE_CPU_H

#include "core/base.h"

typedef enum { RP_SCALAR, RP_AVX2, RP_NEON, RP_NEON_V82 } rp_backend;

bool rp_cpu_has(rp_backend backend);

/* The L2 that one of `sharers` threads can count on. An x86 core has its own; on the smallest of
 * the boards, all the cores share 512 KB. */
INLINE ptrdiff_t cache_bytes(rp_backend backend, int sharers) {
    return backend == RP_AVX2 ? 1024 * 1024 : 512 * 1024 / sharers;
}

/* A file in a domain's loops/ is compiled once for each backend, and exports its functions and
 * tables as PER_BACKEND(name). DECLARE_PER_BACKEND declares all the copies of a table, and
 * FOR_BACKEND gives the address of one. Armv8.2 gets the NEON copy: a domain that has something
 * better for it asks for RP_NEON_V82 itself. */
#define PASTE(name, suffix) name##_##suffix
#define WITH_SUFFIX(name, suffix) PASTE(name, suffix)
#define PER_BACKEND(name) WITH_SUFFIX(name, RP_BACKEND)
#define DECLARE_PER_BACKEND(type, name) extern const type name##_scalar, name##_avx2, name##_neon

#if defined(__aarch64__)
#define FOR_BACKEND(name, backend) ((backend) == RP_SCALAR ? &name##_scalar : &name##_neon)
#elif defined(__x86_64__)
#define FOR_BACKEND(name, backend) ((backend) == RP_SCALAR ? &name##_scalar : &name##_avx2)
#else
#define FOR_BACKEND(name, backend) ((void)(backend), &name##_scalar)
#endif

#endif
