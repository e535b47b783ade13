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

/* Orders candidates whose ranks round to the same float32. */
static void break_ties(rp_ranking *list, rp_pair *tied, ptrdiff_t count) {
    const double first = list->ranks[pair_payload(tied[0])];
    bool equal = true;
    EACH_UNTIL_INTERRUPTED(i, count, list->interrupt) {
        uint32_t index = pair_payload(tied[i]);
        equal &= list->ranks[index] == first;
        tied[i] = pair_of(list->positions[index], index);
    }
    rp_sort_scores(tied, list->spare, count, list->interrupt);
    for (int shift = 0; shift <= 32 && !equal; shift += 32) {
        EACH_UNTIL_INTERRUPTED(i, count, list->interrupt) {
            uint32_t index = pair_payload(tied[i]);
            tied[i] = pair_of((uint32_t)(wide_falling_key(list->ranks[index]) >> shift), index);
        }
        rp_sort_scores(tied, list->spare, count, list->interrupt);
    }
}

static void make_keys(rp_ranking *list) {
    EACH_UNTIL_INTERRUPTED(i, list->count, list->interrupt) {
        list->order[i] = pair_of(falling_key((float)list->ranks[i]), (uint32_t)i);
    }
}

void rp_sort_ranking(rp_ranking *list) {
    rp_pair *order = list->order;
    const ptrdiff_t count = list->count;
    make_keys(list);
    rp_sort_scores(order, list->spare, count, list->interrupt);
    for (ptrdiff_t start = 0, stop; start < count && !list->interrupt->raised; start = stop) {
        for (stop = start + 1; stop < count && pair_key(order[stop]) == pair_key(order[start]);)
            stop++;
        if (stop - start > 1)
            break_ties(list, order + start, stop - start);
    }
}

/* Returns the index of the candidate that has `place` better ones. Each round keeps only those
 * whose keys agree with that candidate's in eight more bits. If interrupted, it returns any. */
static uint32_t candidate_at(rp_ranking *list, ptrdiff_t place) {
    rp_pair *order = list->order;
    ptrdiff_t count = list->count;
    make_keys(list);
    for (int shift = 24; shift >= 0 && count > 1; shift -= 8) {
        if (interrupted(list->interrupt, 4 * (int64_t)count))
            return 0;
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
    if (list->interrupt->raised)
        return;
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
