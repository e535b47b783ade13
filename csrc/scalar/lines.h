/* The part of the vector layer that plain C and AVX2 share: operations on a line, as loops over its
 * vectors, and no hints for in-order cores. It needs their store_halves and flip_negatives. */

typedef struct {
    vec val[GROUP_VECS];
} group;

INLINE vec finished(vec v) { return v; }
INLINE void finish_loads(void) {}
INLINE char *stepped(const char *p, ptrdiff_t bytes) { return (char *)p + bytes; }

INLINE group group_widen(rp_type type, const char *p, int zero) {
    group g;
    EACH_VEC (i)
        g.val[i] = vec_widen(type, p + i * VEC_FLOATS * type_size(type), zero);
    return g;
}

INLINE group group_load(const char *p) { return group_widen(RP_F32, p, 0); }

INLINE void group_store(char *p, group g) {
    EACH_VEC (i)
        vec_store(p + i * sizeof(vec), g.val[i]);
}

INLINE void group_store_halves(char *p, group g) {
    EACH_VEC (i)
        store_halves(p + i * sizeof(vec) / 2, g.val[i]);
}

INLINE group group_keys_to_halves(group g) {
    EACH_VEC (i)
        g.val[i] = flip_negatives(g.val[i]);
    return g;
}
