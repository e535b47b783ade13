/* A model of a small Arm core's data caches: a 32 KB 4-way L1 over a 512 KB 16-way L2, both
 * write-back and least-recently-used. It counts the bytes that cross between the L2 and memory.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum { LINE_BYTES = 64, L1_SETS = 128, L1_WAYS = 4, L2_SETS = 512, L2_WAYS = 16 };

struct line {
    uint64_t number : 63, dirty : 1;
};

struct cache {
    struct line l1[L1_SETS][L1_WAYS], l2[L2_SETS][L2_WAYS]; /* the most recent way first */
    uint64_t traffic;
};

/* Makes `line` the most recent of its set. On a miss, returns false and sets `victim`. */
static bool use_line(struct line *set, int ways, struct line line, struct line *victim) {
    int way = 0;
    while (way < ways - 1 && set[way].number != line.number)
        way++;
    bool hit = set[way].number == line.number;
    if (hit)
        line.dirty |= set[way].dirty;
    else
        *victim = set[way];
    memmove(set + 1, set, way * sizeof *set);
    set[0] = line;
    return hit;
}

static void use_l2(struct cache *cache, struct line line, bool fetch) {
    struct line victim;
    if (!use_line(cache->l2[line.number % L2_SETS], L2_WAYS, line, &victim))
        cache->traffic += (fetch + victim.dirty) * LINE_BYTES;
}

/* A store that misses fetches nothing, as on Cortex-A cores once they see a stream of stores. */
static void cache_access(struct cache *cache, uint64_t address, bool store) {
    uint64_t number = address / LINE_BYTES;
    struct line victim;
    if (use_line(cache->l1[number % L1_SETS], L1_WAYS, (struct line){number, store}, &victim))
        return;
    use_l2(cache, (struct line){number, false}, !store);
    if (victim.dirty)
        use_l2(cache, victim, false);
}
