#include "core/sort.h"

enum { DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS, SHORT_LIST = 48 };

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
