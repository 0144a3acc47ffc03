"""The two trained hierarchies, which differ in their evidence alone."""

from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from fcr_cli.core.settings import HierarchySettings, Kind, setting

_FOLDER = Kind("FOLDER", "a folder", lambda value: Path(value).expanduser().absolute())


@dataclass(frozen=True)
class TreeSettings(HierarchySettings):
    method, package, summary = "tree", __package__, "trained and quick"
    more_regions = "--scale 0.2, --regions 10, or a larger --work-size"
    weights_file = Path(__file__).with_name("tree_weights.npz")
    # How much a change of colour adds to the network's ridges. It also makes them ragged.
    colour_weight: ClassVar[float] = 0.5

    @property
    def scene_area(self) -> float:
        """The rule knows photos of up to this many pixels. A larger picture shows more of them."""
        return self.usual_size**2


@dataclass(frozen=True)
class DeepSettings(TreeSettings):
    method, summary = "deep", "the most accurate; downloads a model"
    weights_file = Path(__file__).with_name("deep_weights.npz")
    backbone, usual_size = "dinov2", 481
    colour_weight = 0.1

    model: Path | None = setting(
        None, _FOLDER, "Folder from `fcr download dinov2 DIR`.  [default: the hub's cache]"
    )
