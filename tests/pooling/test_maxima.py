"""Crowded maps, where max pooling reads tables of maxima and not the cells themselves."""

import numpy as np
import pytest
from support.cases import Case
from support.inputs import DTYPES, FLOATS, random_map
from support.layouts import PLAIN


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize(("mode", "bins"), [("caffe", (1, 1)), ("caffe", (2, 2)), ("acl", (3, 2))])
def test_tall_narrow_bins_of_every_height(rng, mode, bins, dtype):
    """The map is taller than any box, so the tile's ring wraps."""
    tallest = 20 * bins[0]
    height = 2 * tallest + 5
    shape = (1, 67, height, 4)
    x = random_map(rng, shape, dtype)
    if dtype in FLOATS:
        odd = rng.random(shape) < 0.5
        x[odd] = rng.choice([np.nan, -np.inf], odd.sum())
    rows = np.tile(np.arange(tallest), 4)
    top, left = rng.integers(-5, height - 5, len(rows)), rng.integers(0, 3, len(rows))
    rois = np.column_stack([0 * rows, left, top, left + bins[1] - 1, top + rows])
    case = Case("roi_pool", x, rois.astype(np.float32), output_size=bins, mode=mode)
    for layout in PLAIN:
        case.check(layout)
