#include "tables.h"

DEFINE_TABLES(RAW_F32)
DEFINE_TABLES(MAX_KEYS)
DEFINE_TABLES(MAX_U8)
DEFINE_TABLES(MAX_I8)

void PER_BACKEND(rp_init_tables)(rp_loops *loops) {
    loops->build_tables[RAW_F32] = build_RAW_F32;
    loops->look_up[RAW_F32] = look_up_RAW_F32;
    loops->build_tables[MAX_KEYS] = build_MAX_KEYS;
    loops->look_up[MAX_KEYS] = look_up_MAX_KEYS;
    loops->build_tables[MAX_U8] = build_MAX_U8;
    loops->look_up[MAX_U8] = look_up_MAX_U8;
    loops->build_tables[MAX_I8] = build_MAX_I8;
    loops->look_up[MAX_I8] = look_up_MAX_I8;
}
