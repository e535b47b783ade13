#include "boxes/ranking.h"

rp_ranking rp_lay_out_ranking(ptrdiff_t capacity, ptrdiff_t limit, arena *memory) {
    rp_ranking list = {.capacity = capacity, .limit = limit};
    list.worst_rank = -INFINITY;
    list.worst_position = UINT32_MAX;
    list.ranks = arena_take(memory, capacity, sizeof *list.ranks);
    list.positions = arena_take(memory, capacity, sizeof *list.positions);
    list.order = arena_take(memory, capacity, sizeof *list.order);
    list.spare = arena_take(memory, capacity, sizeof *list.spare);
    return list;
}

enum {
    FEW_PAIRS = 24,     /* rp_sort inserts so many */
    USUAL_PAIRS = 1024, /* up to here, one pass leaves parts of a few, where rp_sort takes four */
    LONGEST_SORT = 1 << 19, /* rp_sort would keep Ctrl-C waiting on more */
};

/* As rp_sort, but it may first deal the pairs into 256 ranges of keys, and sort each of those. If
 * interrupted, it leaves the pairs in some order. */
static void sort(rp_ranking *list, rp_pair *pairs, ptrdiff_t count) {
    if (count <= FEW_PAIRS || (count > USUAL_PAIRS && count <= LONGEST_SORT)) {
        if (!interrupted(list->interrupt, 16 * count))
            rp_sort(pairs, list->spare, count);
        return;
    }
    uint32_t low = UINT32_MAX, high = 0, next[256] = {0};
    for (ptrdiff_t i = 0; i < count; i++) {
        const uint32_t key = pair_key(pairs[i]);
        low = key < low ? key : low;
        high = key > high ? key : high;
    }
    if (low == high || interrupted(list->interrupt, 4 * (int64_t)count))
        return;
    const int shift = (int)most(24 - __builtin_clz(high - low), 0);
    const uint32_t parts = ((high - low) >> shift) + 1;
    for (ptrdiff_t i = 0; i < count; i++)
        next[(pair_key(pairs[i]) - low) >> shift]++;
    for (uint32_t part = 0, total = 0; part < parts; part++) {
        total += next[part];
        next[part] = total - next[part];
    }
    rp_pair *dealt = list->spare;
    for (ptrdiff_t i = 0, stop; i < count;) {
        stop = i + least(LONGEST_SORT, count - i);
        if (interrupted(list->interrupt, 8 * (stop - i)))
            return;
        for (; i < stop; i++)
            dealt[next[(pair_key(pairs[i]) - low) >> shift]++] = pairs[i];
    }
    memcpy(pairs, dealt, (size_t)count * sizeof *pairs);
    for (uint32_t part = 0, start = 0; part < parts && shift > 0; start = next[part++])
        if (next[part] - start > 1)
            sort(list, pairs + start, (ptrdiff_t)(next[part] - start));
}

/* Rises as the rank falls. */
static uint64_t wide_key(double rank) {
    rank += 0.0;
    uint64_t bits = READ_AS(uint64_t, &rank);
    return bits >> 63 ? bits : bits ^ INT64_MAX;
}

/* Orders candidates whose ranks round to the same float32. */
static void break_ties(rp_ranking *list, rp_pair *tied, ptrdiff_t count) {
    const double first = list->ranks[pair_payload(tied[0])];
    bool equal = true;
    for (ptrdiff_t i = 0; i < count; i++) {
        uint32_t index = pair_payload(tied[i]);
        equal &= list->ranks[index] == first;
        tied[i] = pair_of(list->positions[index], index);
    }
    sort(list, tied, count);
    for (int shift = 0; shift <= 32 && !equal; shift += 32) {
        for (ptrdiff_t i = 0; i < count; i++) {
            uint32_t index = pair_payload(tied[i]);
            tied[i] = pair_of((uint32_t)(wide_key(list->ranks[index]) >> shift), index);
        }
        sort(list, tied, count);
    }
}

static void make_keys(rp_ranking *list) {
    for (ptrdiff_t i = 0; i < list->count; i++)
        list->order[i] = pair_of(falling_key((float)list->ranks[i]), (uint32_t)i);
}

void rp_sort_ranking(rp_ranking *list) {
    rp_pair *order = list->order;
    const ptrdiff_t count = list->count;
    make_keys(list);
    sort(list, order, count);
    for (ptrdiff_t start = 0, stop; start < count; start = stop) {
        for (stop = start + 1; stop < count && pair_key(order[stop]) == pair_key(order[start]);)
            stop++;
        if (stop - start > 1) {
            break_ties(list, order + start, stop - start);
            if (list->interrupt->raised)
                return;
        }
    }
}

/* Returns the index of the candidate that has `place` better ones. Each round keeps only those
 * whose keys agree with that candidate's in eight more bits. */
static uint32_t candidate_at(rp_ranking *list, ptrdiff_t place) {
    rp_pair *order = list->order;
    ptrdiff_t count = list->count;
    make_keys(list);
    for (int shift = 24; shift >= 0 && count > 1; shift -= 8) {
        interrupted(list->interrupt, 4 * (int64_t)count);
        uint32_t tally[256] = {0}, digit = 0;
        for (ptrdiff_t i = 0; i < count; i++)
            tally[pair_key(order[i]) >> shift & 255]++;
        while ((size_t)place >= tally[digit])
            place -= (ptrdiff_t)tally[digit++];
        ptrdiff_t left = 0;
        for (ptrdiff_t i = 0; i < count; i++) {
            rp_pair pair = order[left] = order[i];
            left += (pair_key(pair) >> shift & 255) == digit;
        }
        count = left;
    }
    break_ties(list, order, count);
    return pair_payload(order[place]);
}

void rp_trim_ranking(rp_ranking *list) {
    if (list->count <= list->limit)
        return;
    const uint32_t worst = candidate_at(list, list->limit - 1);
    const double worst_rank = list->worst_rank = list->ranks[worst];
    const uint32_t worst_position = list->worst_position = list->positions[worst];
    ptrdiff_t kept = 0;
    for (ptrdiff_t i = 0, count = list->count; i < count; i++) {
        double rank = list->ranks[kept] = list->ranks[i];
        uint32_t position = list->positions[kept] = list->positions[i];
        kept += (rank > worst_rank) | ((rank == worst_rank) & (position <= worst_position));
    }
    list->count = kept;
}
