import numpy as np
import pytest
from scipy import ndimage
from skimage import exposure

from fcr_cli.core.pixels import as_picture
from fcr_cli.methods import pipeline
from fcr_cli.methods.deza import method as deza
from fcr_cli.methods.deza.settings import DezaSettings


def test_features_match_other_libraries(photo):
    grey = deza.greyscale(photo)
    assert grey == pytest.approx(photo @ [0.299, 0.587, 0.114], abs=0.501)
    assert deza.equalised(grey, None) == pytest.approx(
        255 * exposure.equalize_hist(grey), abs=0.501
    )
    sobels = [ndimage.sobel(grey, axis, mode="nearest") for axis in (1, 0)]
    assert np.array_equal(deza.pixel_features(grey), [*np.indices(grey.shape)[::-1], grey, *sobels])


def test_merging_can_be_turned_off(photo):
    merged, apart = (
        pipeline.run(as_picture(photo), DezaSettings(merge_threshold=each)) for each in (40, "off")
    )
    assert merged.clusters < apart.clusters == 30
    assert [len(stage.points) for stage in merged.stages][::2] == [30, merged.clusters]
