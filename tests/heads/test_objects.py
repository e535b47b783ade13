import pickle

import numpy as np
import pytest
from support.heads import EXPORTS, assert_same, make_scene

import roipool_native as rp


@pytest.fixture(params=["pose_joined", "obb_joined", "segment_joined"])
def objects(request, rng):
    scene = make_scene(rng, EXPORTS[request.param])
    return scene.decoder()(scene.outputs)


def test_indexing_copies_every_field(objects):
    count, people = len(objects), objects.classes == 0
    for index, rows in [
        (1, [1]),
        (np.int64(-1), [count - 1]),
        (slice(None, None, -2), list(range(count))[::-2]),
        ([2, 0], [2, 0]),
        ([], []),
        (people, np.flatnonzero(people)),
    ]:
        part = objects[index]
        assert isinstance(part, rp.Objects)
        assert len(part) == len(rows)
        for name, whole in vars(objects).items():
            if whole is None:
                assert getattr(part, name) is None
            else:
                assert np.array_equal(getattr(part, name), np.asarray(whole)[rows])
        assert part.boxes.flags.owndata


def test_bad_indices(objects):
    for index in len(objects), np.ones(len(objects) + 1, bool), None, (0, 1), "boxes", 0.5, True:
        with pytest.raises(IndexError):
            objects[index]


def test_iterating_gives_each_object(objects):
    assert [one.anchors.tolist() for one in objects] == objects.anchors[:, None].tolist()
    assert objects
    assert not objects[:0]


def test_pickling(objects):
    data = pickle.dumps(objects)
    assert b"_heads" not in data
    assert_same(pickle.loads(data), objects)


def test_printing_is_short():
    rows = np.float32([[i, 2, 30.25, 400, 0.9, 7, 5, 5] for i in range(12)])
    decoder = rp.Decoder("yolo26", 640, score_threshold=0.5, task="pose", keypoint_shape=(1, 2))
    lines = repr(decoder(rows)).splitlines()
    assert lines[:3] + lines[12:] == [
        "Objects: 12, with keypoints",
        "  class  score       x1       y1       x2       y2",
        "      7  0.900      0.0      2.0     30.2    400.0",
        "  and 2 more",
    ]
    assert str(decoder(rows)[:0]) == "Objects: 0, with keypoints"
