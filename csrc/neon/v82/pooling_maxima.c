/* Float16 maxima in Armv8.2, which needs no keys for them. */
#include "pooling/loops/fold.h"
#include "pooling/loops/tables.h"

DEFINE_FOLD(RAW_F16)
DEFINE_FOLD(MAX_F16)
DEFINE_TABLES(RAW_F16)

void rp_init_maxima_v82(rp_loops *loops) {
    loops->fold[RAW_F16] = fold_RAW_F16;
    loops->fold[MAX_F16] = fold_MAX_F16;
    loops->build_tables[RAW_F16] = build_RAW_F16;
    loops->look_up[RAW_F16] = look_up_RAW_F16;
}
