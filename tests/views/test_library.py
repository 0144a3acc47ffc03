import numpy as np
import pytest

import fcr_cli


@pytest.mark.parametrize("view", ["overlay", "mean_colours", "region_table"])
def test_negative_labels_are_refused(view):
    with pytest.raises(fcr_cli.FcrError, match="0 for left out, and otherwise positive"):
        getattr(fcr_cli, view)([[-1, 1, 2]], np.zeros((1, 3)))
