"""The paper's parameters; the defaults are its best row."""

from dataclasses import dataclass

from fcr_cli.core.settings import Settings, number, one_of, setting, some_of, whole

SPACES = ("rgb", "hsv", "yiq", "xyz", "lab", "luv")
DISTANCES = (
    "bhattacharyya",
    "euclidean",
    "manhattan",
    "chord",
    "kolmogorov",
    "intersection",
    "kullback",
    "jensen",
)
FUSION_SETTINGS = ("k2", "window", "distance", "stride", "seed")
MERGING_SETTINGS = ("kappa", "min_size", "spaces", "merge_bins", "passes")


@dataclass(frozen=True)
class FcrSettings(Settings):
    method, package, summary = "fcr", __package__, "the paper's"
    more_regions = "--k2 13 --kappa 0, a larger --work-size, or --method tree"

    k1: int = setting(13, whole(1, 256), "Classes in each colour space.")
    k2: int = setting(6, whole(1, 256), "Classes after fusion.")
    kappa: float = setting(0.135, number(0, 1), "Merge neighbours that are closer than this.")
    window: int = setting(7, whole(1, 31, odd=True), "Side of the histograms' window.")
    bins: int = setting(5, whole(2, 16), "Bins per channel for clustering.")
    spaces: tuple[str, ...] = setting(SPACES, some_of(SPACES), "Colour spaces to fuse.")
    distance: str = setting(
        DISTANCES[0], one_of(DISTANCES), f"Distance in the fusion: {', '.join(DISTANCES)}."
    )
    min_size: int = setting(50, whole(0), "Absorb regions with fewer pixels at the work size.")
    merge_bins: int = setting(4, whole(2, 8), "Bins per channel for merging.")
    passes: int = setting(3, whole(0, 1000), "Most merging passes.")
    stride: int = setting(4, whole(1, 16), "Fit and merge on every Nth window; 1 takes all.")
