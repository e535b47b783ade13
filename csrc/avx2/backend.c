#include "vector.h"

#include "blocks.h"

#include "kernels/backend.h"

const rp_backend rp_avx2_backend = BACKEND("avx2");
