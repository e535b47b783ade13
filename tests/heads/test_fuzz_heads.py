"""Any outputs and keywords give sound objects or a ValueError, within guarded memory."""

import numpy as np
from hypothesis import strategies as st
from support.fuzz import any_float, choice, ends, explore, generators
from support.heads import DTYPES, EXPORTS, make_scene
from support.memory import guarded

import roipool_native as rp

sizes = st.tuples(st.integers(1, 70), st.integers(1, 70))


def test_spoilt_heads(backend):
    def check(draw):
        rng, size = draw(generators), draw(sizes)
        export, layout = EXPORTS[draw(choice(list(EXPORTS)))], draw(choice(["NCHW", "NHWC"]))
        scene = make_scene(rng, export, size, draw(st.integers(1, 20)), DTYPES, layout)
        outputs = [guarded(output, draw(ends)) for output in scene.outputs]
        for output in outputs:
            if output.dtype.itemsize > 2:
                output[rng.random(output.shape) < 0.05] = draw(any_float)
        if draw(st.integers(0, 5)) == 5:
            outputs[-1] = outputs[-1][..., 1:]
        frame = draw(sizes)
        decoder = scene.decoder(
            roles=scene.roles,
            layout=layout,
            activated=draw(choice([False, None, True])),
            multi_label=draw(st.booleans()),
            max_detections=20,
            clip=True,
        )
        try:
            objects = decoder(outputs, rp.Placement(frame, size))
        except ValueError as error:
            assert any(word in str(error) for word in ("give", "fit no form"))
            return
        assert ((objects.scores > 0.3) & (objects.scores <= 1.1)).all()
        assert (np.diff(objects.scores) <= 0).all()
        assert not ((objects.boxes < 0) | (objects.boxes > np.tile(frame[::-1], 2))).any()
        assert objects.masks is None or np.asarray(objects.masks).shape == (len(objects), *frame)

    explore(check)
