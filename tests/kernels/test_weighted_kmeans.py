from itertools import islice

import numpy as np
import pytest

from fcr_cli.methods.deza.kmeans import rounds
from tests import reference


@pytest.mark.parametrize("threshold", [0, 4, 6])
@pytest.mark.parametrize("seed", range(3))
def test_rounds_match_the_plain_version(seed, threshold):
    rng = np.random.default_rng(seed)
    features = np.vstack([np.indices((31, 27)).reshape(2, -1), rng.integers(256, size=(3, 837))])
    scales, starts = rng.uniform(0.5, 1, 5) / [30, 30, 900, 2000, 2000], rng.choice(837, 20, False)
    *_, (members, centres) = islice(rounds(features, scales, starts, threshold), 8)
    expected = reference.deza(features.T, scales, starts, threshold, 8)
    assert np.array_equal(members, expected[0])
    assert centres == pytest.approx(expected[1])
    assert (len(centres) < 20) == (threshold > 0)
