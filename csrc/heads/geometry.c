/* The rules for boxes and keypoints, and the way back to the frame. */
#include "values.h"

/* RetinaFace's variances. */
#define CENTRE_VARIANCE 0.1f
#define SIZE_VARIANCE 0.2f

static float angle_of(const rp_head *head, rp_anchor_place place) {
    const rp_anchor_values *extras = &head->levels[place.level].extras;
    float value;
    rp_read_values(extras, anchor_at(extras, place), 1, &value);
    return ((head->angle_logit ? sigmoid_of(value) : value) - head->angle_zero) * head->angle_gain;
}

/* Turns one axis's two values into a centre and a size. Corners stay corners. */
INLINE void decode_axis(const rp_head *head, rp_anchor_place place, int axis, float *first,
                        float *second) {
    const rp_head_level *level = head->levels + place.level;
    const float cell = (float)(axis ? place.row : place.column), stride = level->stride;
    float a = *first, b = *second;
    switch (head->box_rule) {
    case RP_HEAD_CXCYWH:
    case RP_HEAD_XYXY:
        *first = a * head->unit[axis];
        *second = b * head->unit[axis];
        break;
    case RP_HEAD_SIDES:
        *first = (cell + head->offset - a) * stride;
        *second = (cell + head->offset + b) * stride;
        break;
    case RP_HEAD_EXP:
        *first = (a + cell) * stride;
        *second = expf(b) * stride;
        break;
    case RP_HEAD_ANCHOR:
        if (head->box_logits)
            a = sigmoid_of(a), b = sigmoid_of(b);
        *first = (2 * a - 0.5f + cell) * stride;
        *second = 4 * b * b * level->anchor_sizes[2 * place.slot + axis];
        break;
    case RP_HEAD_PRIOR: {
        float size = level->anchor_sizes[2 * place.slot + axis];
        *first = (cell + 0.5f) * stride + CENTRE_VARIANCE * a * size;
        *second = size * expf(SIZE_VARIANCE * b);
    }
    }
}

/* Distances to the sides are measured along the box's own axes, so it turns about its anchor. */
static void rotate_sides(const rp_head *head, rp_anchor_place place, const float sides[4],
                         float box[5]) {
    const float stride = head->levels[place.level].stride, c = cosf(box[4]), s = sinf(box[4]);
    const float u = (sides[2] - sides[0]) / 2, v = (sides[3] - sides[1]) / 2;
    box[0] = ((float)place.column + head->offset + u * c - v * s) * stride;
    box[1] = ((float)place.row + head->offset + u * s + v * c) * stride;
    box[2] = (sides[0] + sides[2]) * stride;
    box[3] = (sides[1] + sides[3]) * stride;
}

void rp_decode_head_boxes(const rp_head *head, const int64_t *anchors, ptrdiff_t count,
                          float *box) {
    const bool corners = head->box_rule == RP_HEAD_XYXY || head->box_rule == RP_HEAD_SIDES;
    for (ptrdiff_t i = 0; i < count; i++, box += 4 + head->rotated) {
        const rp_anchor_place place = place_of_anchor(head->grids, (uint32_t)anchors[i]);
        const rp_head_level *level = head->levels + place.level;
        float values[4];
        if (head->bins > 1)
            rp_expected_sides(level, anchor_at(&level->boxes, place), head->bins, values);
        else
            rp_read_values(&level->boxes, anchor_at(&level->boxes, place), 4, values);
        if (head->rotated) {
            box[4] = angle_of(head, place);
            if (head->box_rule == RP_HEAD_SIDES) {
                rotate_sides(head, place, values, box);
                continue;
            }
        }
        UNROLL for (int axis = 0; axis < 2; axis++) {
            float a = values[axis], b = values[axis + 2];
            decode_axis(head, place, axis, &a, &b);
            if (corners != head->rotated)
                box[axis] = a, box[axis + 2] = b;
            else if (corners)
                box[axis] = (a + b) / 2, box[axis + 2] = b - a;
            else
                box[axis] = a - b / 2, box[axis + 2] = a + b / 2;
        }
    }
}

void rp_read_head_labels(const rp_head *head, const int64_t *anchors, ptrdiff_t count,
                         int64_t *classes, float *boxes) {
    for (ptrdiff_t i = 0; i < count; i++) {
        const rp_anchor_place place = place_of_anchor(head->grids, (uint32_t)anchors[i]);
        const rp_anchor_values *labels = &head->levels[place.level].labels;
        float label;
        rp_read_values(labels, anchor_at(labels, place), 1, &label);
        bool valid = fabsf(label) < 0x1p63f;
        classes[i] = valid ? (int64_t)rintf(label) : 0;
        if (!valid)
            boxes[i * (4 + head->rotated)] = NAN;
    }
}

INLINE float to_frame(const rp_frame_map *frame, int axis, float value) {
    return (value - frame->padding[axis]) * frame->gain[axis];
}

INLINE float clipped(const rp_frame_map *frame, int axis, float value) {
    return frame->clip ? clamp_float(value, 0, (float)frame->size[axis]) : value;
}

static void enclose(const float box[5], float corners[4]) {
    const float c = cosf(box[4]), s = sinf(box[4]);
    const float x = (fabsf(box[2] * c) + fabsf(box[3] * s)) / 2;
    const float y = (fabsf(box[2] * s) + fabsf(box[3] * c)) / 2;
    memcpy(corners, (float[]){box[0] - x, box[1] - y, box[0] + x, box[1] + y}, sizeof(float[4]));
}

static void place_rotated(const rp_frame_map *frame, const float box[5], float placed[5]) {
    const float x = frame->gain[0], y = frame->gain[1], c = cosf(box[4]), s = sinf(box[4]);
    placed[0] = to_frame(frame, 0, box[0]);
    placed[1] = to_frame(frame, 1, box[1]);
    placed[2] = box[2] * (x == y ? x : hypotf(c * x, s * y));
    placed[3] = box[3] * (x == y ? x : hypotf(s * x, c * y));
    /* Adding how far the first side turns leaves the angle unfolded. */
    placed[4] = box[4] + atan2f(c * s * (y - x), c * c * x + s * s * y);
}

void rp_place_head_boxes(const rp_head *head, const rp_frame_map *frame, const float *boxes,
                         const int64_t *kept, ptrdiff_t count, float *corners, float *rotated,
                         float reach[2]) {
    reach[0] = INFINITY, reach[1] = 0;
    for (ptrdiff_t i = 0; i < count; i++, corners += 4) {
        const float *box = boxes + (ptrdiff_t)kept[i] * (4 + head->rotated);
        float before[4], farthest = 0;
        if (head->rotated) {
            enclose(box, before);
            place_rotated(frame, box, rotated + 5 * i);
            enclose(rotated + 5 * i, corners);
        } else {
            memcpy(before, box, sizeof before);
            for (int k = 0; k < 4; k++)
                corners[k] = to_frame(frame, k % 2, box[k]);
        }
        for (int k = 0; k < 4; k++) {
            corners[k] = clipped(frame, k % 2, corners[k]);
            farthest = fmaxf(farthest, fabsf(before[k]));
        }
        reach[0] = fminf(reach[0], farthest);
        reach[1] = fmaxf(reach[1], farthest);
    }
}

void rp_decode_keypoints(const rp_head *head, const rp_frame_map *frame, const int64_t *anchors,
                         ptrdiff_t count, float *point) {
    for (ptrdiff_t i = 0; i < count; i++) {
        const rp_anchor_place place = place_of_anchor(head->grids, (uint32_t)anchors[i]);
        const rp_head_level *level = head->levels + place.level;
        /* Every rule is origin + gain * value. */
        float origin[2] = {0, 0}, gain[2] = {head->unit[0], head->unit[1]};
        for (int axis = 0; axis < 2; axis++) {
            const float cell = (float)(axis ? place.row : place.column);
            if (head->point_rule == RP_POINTS_FROM_CELL) {
                origin[axis] = (cell + head->point_offset) * level->stride;
                gain[axis] = head->point_gain * level->stride;
            } else if (head->point_rule == RP_POINTS_FROM_PRIOR) {
                origin[axis] = (cell + 0.5f) * level->stride;
                gain[axis] = CENTRE_VARIANCE * level->anchor_sizes[2 * place.slot + axis];
            }
        }
        const char *first = anchor_at(&level->extras, place);
        for (ptrdiff_t k = 0; k < head->points; k++, point += head->point_size) {
            rp_read_values(&level->extras, first + k * level->point_stride, head->point_size,
                           point);
            for (int axis = 0; axis < 2; axis++) {
                float in_input = origin[axis] + gain[axis] * point[axis];
                point[axis] = clipped(frame, axis, to_frame(frame, axis, in_input));
            }
            if (head->point_size > 2 && head->point_rule != RP_POINTS_DECODED)
                point[2] = sigmoid_of(point[2]);
        }
    }
}
