#include "fold.h"

DEFINE_FOLD(SUM_F32)
DEFINE_FOLD(RAW_F32)
DEFINE_FOLD(MAX_F32)
DEFINE_FOLD(MAX_KEYS)
DEFINE_FOLD(MAX_U8)
DEFINE_FOLD(MAX_I8)

/* These two win on the float16 table of the `types` benchmark. */
NOINLINE void sum_halves(const rp_fold *f) { fold_as((variant){SUM_F32, RP_F16, RP_F32, 0}, f); }
static void sum_to_halves(const rp_fold *f) { fold_as((variant){SUM_F32, RP_F32, RP_F16, 0}, f); }

INLINE void fold_map_as(rp_type type, const rp_fold *f, reduction r, int zero) {
    if (r != SUM_F32)
        fold_tap_by_tap((variant){RAW_F32, type, RP_F32, zero}, f);
    else if (type == RP_F16)
        sum_halves(f);
    else if (f->length == 2) /* one sample a bin, which wins on the `crops` suite */
        WITH_ZERO(z, type, zero, fold_taps((variant){SUM_F32, type, RP_F32, z}, 2, false, f, 0));
    else
        fold_tap_by_tap((variant){SUM_F32, type, RP_F32, zero}, f);
}

static void fold_map(const rp_fold *f, reduction r, rp_type type, int zero) {
    WITH_CONSTANT(narrow, type, RP_F16, RP_I8, fold_map_as((rp_type)narrow, f, r, zero));
}

void PER_BACKEND(rp_init_fold)(rp_loops *loops) {
    loops->fold[SUM_F32] = fold_SUM_F32;
    loops->fold[RAW_F32] = fold_RAW_F32;
    loops->fold[MAX_F32] = fold_MAX_F32;
    loops->fold[MAX_KEYS] = fold_MAX_KEYS;
    loops->fold[MAX_U8] = fold_MAX_U8;
    loops->fold[MAX_I8] = fold_MAX_I8;
    loops->fold_map = fold_map;
    loops->sum_to_halves = sum_to_halves;
}
