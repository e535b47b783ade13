#include "boxes/box_index.h"

rp_box_index rp_lay_out_index(arena *memory, ptrdiff_t count) {
    rp_box_index index = {0};
    float **columns[] = {&index.x1, &index.y1, &index.x2, &index.y2, &index.quota};
    for (size_t i = 0; i < sizeof columns / sizeof *columns; i++)
        *columns[i] = arena_take(memory, count + FAN_OUT, sizeof(float));
    index.items = arena_take(memory, count, sizeof *index.items);
    index.slots = arena_take(memory, count, sizeof *index.slots);
    index.bounds = arena_take(memory, count, sizeof *index.bounds);
    index.pairs = arena_take(memory, count, sizeof *index.pairs);
    index.free_nodes = arena_take(memory, count / SMALLEST_TREE, sizeof *index.free_nodes);
    return index;
}

void rp_clear_index(const rp_box_index *index, ptrdiff_t count) {
    float *const columns[] = {index->x1, index->y1, index->x2, index->y2, index->quota};
    for (size_t i = 0; i < sizeof columns / sizeof *columns; i++)
        if (!interrupted(index->interrupt, count))
            memset(columns[i], 0, (size_t)(count + FAN_OUT) * sizeof(float));
}

INLINE float lesser(float a, float b) { return a < b ? a : b; }
INLINE float greater(float a, float b) { return a > b ? a : b; }

INLINE void cover(rp_node *node, unsigned child, rp_bounds box) {
    const float *c = box.corners;
    const bool first = node->width[child] == 0;
    node->x1[child] = first ? c[0] : lesser(node->x1[child], c[0]);
    node->y1[child] = first ? c[1] : lesser(node->y1[child], c[1]);
    node->x2[child] = first ? c[2] : greater(node->x2[child], c[2]);
    node->y2[child] = first ? c[3] : greater(node->y2[child], c[3]);
    node->quota[child] = first ? box.quota : lesser(node->quota[child], box.quota);
    node->width[child] = greater(node->width[child], c[2] - c[0]);
    node->height[child] = greater(node->height[child], c[3] - c[1]);
}

void rp_index_add(const rp_box_index *index, rp_box_group *members, uint32_t item) {
    const rp_bounds box = index->bounds[item];
    if (!members->root) {
        append_to_list(index, members, item, box);
        return;
    }
    const uint32_t slot = index->slots[item];
    set_slot(index, slot, box);
    uint32_t shift = members->shift;
    for (rp_node *node = members->root; node; shift -= FAN_OUT_BITS) {
        const unsigned child = ((slot - members->start) >> shift) % FAN_OUT;
        cover(node, child, box);
        node = node->children ? node->children + child : NULL;
    }
}

void rp_index_remove(const rp_box_index *index, uint32_t item) {
    set_slot(index, index->slots[item], (rp_bounds){{0}, 0});
}

/* Returns the corner coordinate that varies most, measured in the boxes' own sides. */
static int widest_coordinate(const rp_bounds *bounds, const rp_pair *pairs, ptrdiff_t count) {
    float low[4], high[4], sides[2] = {0, 0};
    memcpy(low, bounds[pair_payload(pairs[0])].corners, sizeof low);
    memcpy(high, low, sizeof high);
    for (ptrdiff_t i = 0; i < count; i++) {
        const float *c = bounds[pair_payload(pairs[i])].corners;
        for (int k = 0; k < 4; k++) {
            low[k] = lesser(low[k], c[k]);
            high[k] = greater(high[k], c[k]);
        }
        sides[0] += c[2] - c[0];
        sides[1] += c[3] - c[1];
    }
    int widest = 0;
    double spreads[4];
    for (int k = 0; k < 4; k++) {
        spreads[k] = ((double)high[k] - low[k]) / lesser(sides[k % 2], FLT_MAX);
        widest = spreads[k] > spreads[widest] ? k : widest;
    }
    return widest;
}

/* Moves the `wanted` least of these distinct pairs to the front, by quickselect. Its pivots are
 * pseudo-random, since rows often come in a pattern. */
static void partition(rp_pair *pairs, ptrdiff_t count, ptrdiff_t wanted, rp_interrupt *interrupt) {
    uint32_t random = (uint32_t)count;
    while (wanted > 0 && wanted < count && !interrupted(interrupt, 4 * (int64_t)count)) {
        random = random * 1664525u + 1013904223u;
        rp_pair *chosen = pairs + (ptrdiff_t)((uint64_t)random * (uint64_t)count >> 32);
        const rp_pair pivot = *chosen;
        *chosen = pairs[count - 1];
        ptrdiff_t below = 0;
        for (ptrdiff_t i = 0; i < count - 1; i++) {
            const rp_pair pair = pairs[i];
            pairs[i] = pairs[below];
            pairs[below] = pair;
            below += pair < pivot;
        }
        pairs[count - 1] = pairs[below];
        pairs[below] = pivot;
        if (wanted <= below)
            count = below;
        else
            pairs += below + 1, count -= below + 1, wanted -= below + 1;
    }
}

/* Orders the items so that each aligned run of a power of two is a cell of a k-d tree. */
static void arrange(const rp_box_index *index, rp_pair *pairs, ptrdiff_t count) {
    if (count <= FAN_OUT || interrupted(index->interrupt, 16 * (int64_t)count))
        return;
    const int coordinate = widest_coordinate(index->bounds, pairs, count);
    for (ptrdiff_t i = 0; i < count; i++) {
        const uint32_t item = pair_payload(pairs[i]);
        pairs[i] = pair_of(falling_key(index->bounds[item].corners[coordinate]), item);
    }
    ptrdiff_t half = FAN_OUT;
    while (half < count - half)
        half *= 2;
    partition(pairs, count, half, index->interrupt);
    arrange(index, pairs, half);
    arrange(index, pairs + half, count - half);
}

static void make_nodes(rp_box_index *index, rp_node *node, ptrdiff_t slots, uint32_t shift) {
    memset(node, 0, sizeof *node);
    if (shift == FAN_OUT_BITS)
        return;
    const ptrdiff_t span = (ptrdiff_t)1 << shift, children = ceil_div(slots, span);
    node->children = index->free_nodes;
    index->free_nodes += children;
    for (ptrdiff_t i = 0; i < children; i++)
        make_nodes(index, node->children + i, least(span, slots - i * span), shift - FAN_OUT_BITS);
}

void rp_build_tree(rp_box_index *index, rp_box_group *members, ptrdiff_t expected) {
    /* Removed items have blank slots. Those still present are added again at the end. */
    ptrdiff_t count = expected;
    const uint32_t start = members->start, present = UINT32_MAX;
    for (ptrdiff_t i = 0; i < expected; i++)
        index->slots[pair_payload(index->pairs[i])] = 0;
    for (uint32_t slot = start; slot < start + members->length; slot++)
        if (index->x1[slot] < index->x2[slot]) {
            index->pairs[count++] = index->items[slot];
            rp_index_remove(index, index->items[slot]);
            index->slots[index->items[slot]] = present;
        }
    arrange(index, index->pairs, count);

    members->length = (uint32_t)count;
    members->shift = FAN_OUT_BITS;
    while (count > (int64_t)FAN_OUT << members->shift)
        members->shift += FAN_OUT_BITS;
    members->root = index->free_nodes++;
    make_nodes(index, members->root, count, members->shift);
    for (uint32_t i = 0; i < members->length && !interrupted(index->interrupt, LEAF_WORK); i++) {
        const uint32_t item = pair_payload(index->pairs[i]);
        const bool was_present = index->slots[item] == present;
        index->items[start + i] = item;
        index->slots[item] = start + i;
        if (was_present)
            rp_index_add(index, members, item);
    }
}
