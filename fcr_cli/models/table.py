"""The table of networks. It loads no numerical code, so that `--help` stays quick."""

from pathlib import Path
from typing import NamedTuple


class Download(NamedTuple):
    """Where a published network lies on the Hugging Face hub, and how to know it."""

    repository: str
    revision: str
    file: str
    size: int
    digest: str
    licence: str


# Ours, which training/ writes and exports, by the method that runs each.
SHIPPED = {name: Path(__file__).with_name(f"{name}.onnx") for name in ("tree", "deep")}
DECODERS = {name: file.with_stem(f"{name}_decoder") for name, file in SHIPPED.items()}
MATTING = Path(__file__).with_name("matting.onnx")
DOWNLOADS = {
    "dinov2": Download(
        "facebook/dinov2-small",
        "ed25f3a31f01632728cabb09d1542f84ab7b0056",
        "model.safetensors",
        88_249_960,
        "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
        "Apache 2.0",
    )
}
