#include "core/sort.h"

enum { DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS, SHORT_LIST = 48 };
enum {
    FEW_PAIRS = 24,     /* are inserted sooner than dealt */
    USUAL_PAIRS = 1024, /* up to here, one pass leaves parts of a few, where rp_sort takes four */
    LONGEST_SORT = 1 << 19, /* rp_sort would keep Ctrl-C waiting on more */
};

static void insertion_sort(rp_pair *pairs, ptrdiff_t count) {
    for (ptrdiff_t i = 1; i < count; i++) {
        rp_pair pair = pairs[i];
        ptrdiff_t place = i;
        for (; place > 0 && pair_key(pairs[place - 1]) > pair_key(pair); place--)
            pairs[place] = pairs[place - 1];
        pairs[place] = pair;
    }
}

static void sort_by_digit(rp_pair *to, const rp_pair *from, ptrdiff_t count, int shift) {
    uint32_t next[DIGITS] = {0}, total = 0;
    for (ptrdiff_t i = 0; i < count; i++)
        next[(pair_key(from[i]) >> shift) % DIGITS]++;
    for (int digit = 0; digit < DIGITS; digit++) {
        total += next[digit];
        next[digit] = total - next[digit];
    }
    for (ptrdiff_t i = 0; i < count; i++)
        to[next[(pair_key(from[i]) >> shift) % DIGITS]++] = from[i];
}

void rp_sort(rp_pair *pairs, rp_pair *spare, ptrdiff_t count) {
    if (count <= SHORT_LIST) {
        insertion_sort(pairs, count);
        return;
    }
    uint32_t varying = 0;
    for (ptrdiff_t i = 1; i < count; i++)
        varying |= pair_key(pairs[i] ^ pairs[0]);
    rp_pair *from = pairs, *to = spare;
    for (int shift = 0; shift < 32; shift += DIGIT_BITS) {
        if ((varying >> shift) % DIGITS == 0)
            continue;
        sort_by_digit(to, from, count, shift);
        rp_pair *sorted = to;
        to = from;
        from = sorted;
    }
    if (from != pairs)
        memcpy(pairs, from, (size_t)count * sizeof *pairs);
}

/* Deals the pairs into up to 256 ranges of keys, and then sorts each of those. */
static void sort_by_ranges(rp_pair *pairs, rp_pair *spare, ptrdiff_t count,
                           rp_interrupt *interrupt) {
    uint32_t low = UINT32_MAX, high = 0, next[DIGITS] = {0}, longest = 0;
    for (ptrdiff_t i = 0; i < count; i++) {
        const uint32_t key = pair_key(pairs[i]);
        low = key < low ? key : low;
        high = key > high ? key : high;
    }
    if (low == high)
        return;
    const int shift = (int)most(32 - DIGIT_BITS - __builtin_clz(high - low), 0);
    const uint32_t parts = ((high - low) >> shift) + 1;
    EACH_UNTIL_INTERRUPTED(i, count, interrupt) { next[(pair_key(pairs[i]) - low) >> shift]++; }
    for (uint32_t part = 0, total = 0; part < parts; part++) {
        const uint32_t length = next[part];
        longest = length > longest ? length : longest;
        next[part] = total;
        total += length;
    }
    EACH_UNTIL_INTERRUPTED(i, count, interrupt) {
        spare[next[(pair_key(pairs[i]) - low) >> shift]++] = pairs[i];
    }
    if (interrupt->raised)
        return;
    memcpy(pairs, spare, (size_t)count * sizeof *pairs);
    if (shift == 0)
        return;
    if (longest <= FEW_PAIRS) { /* no pair moves out of its part, so one sweep does them all */
        insertion_sort(pairs, count);
        return;
    }
    for (uint32_t part = 0, start = 0; part < parts; start = next[part++])
        if (next[part] - start > 1)
            rp_sort_scores(pairs + start, spare, (ptrdiff_t)(next[part] - start), interrupt);
}

void rp_sort_scores(rp_pair *pairs, rp_pair *spare, ptrdiff_t count, rp_interrupt *interrupt) {
    if (interrupted(interrupt, 16 * (int64_t)count))
        return;
    if (count <= FEW_PAIRS)
        insertion_sort(pairs, count);
    else if (count <= USUAL_PAIRS || count > LONGEST_SORT)
        sort_by_ranges(pairs, spare, count, interrupt);
    else
        rp_sort(pairs, spare, count);
}
