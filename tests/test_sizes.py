import pytest

from fcr_cli.core.sizes import fitted


@pytest.mark.parametrize(
    ("shape", "expected"),
    [
        ((321, 481), (214, 320)),  # Berkeley's, at 213.56
        ((320, 480), (213, 320)),  # 213.33
        ((1, 5000), (1, 320)),
        ((100, 200), (100, 200)),
    ],
)
def test_the_shorter_side_is_rounded_to_the_nearest_pixel(shape, expected):
    assert fitted(shape, 320) == expected
    assert fitted(shape[::-1], 320) == expected[::-1]
