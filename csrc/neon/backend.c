#include "vector.h"

#include "blocks.h"

#include "kernels/backend.h"

const rp_backend rp_neon_backend = BACKEND("neon");
