#include "boxes/loops.h"

const rp_box_loops PER_BACKEND(rp_box_loops) = {
    .reaching = PER_BACKEND(rp_reaching),
    .leading = PER_BACKEND(rp_leading),
    .search = PER_BACKEND(rp_search_index),
    .greedy = PER_BACKEND(rp_greedy),
    .iou_matrix = PER_BACKEND(rp_iou_matrix),
};
