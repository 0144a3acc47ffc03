"""GRASS's and Orfeo Toolbox's segmenters of large maps, as commands. Debian has both."""

import shutil
from pathlib import Path
from typing import NamedTuple


class Peer(NamedTuple):
    program: str
    script: str  # for bash, with an image as $1, the label map to write as $2, and a setting as $3
    settings: tuple[str, ...]  # of which the one that finds most train buildings is taken

    def command(self, image: Path, labels: Path, setting: str) -> list[str]:
        return ["bash", "-ec", self.script, "-", str(image), str(labels), setting]


_SMALLEST = 500  # pixels; the smallest of the train buildings have about twice as many
_GRASS = f"""
grass --tmp-location "$1" --exec bash -ec '
  r.external input="$1" output=map
  i.group group=map input=$(g.list type=raster separator=comma)
  i.segment group=map output=labels threshold=$3 minsize={_SMALLEST} memory=1000
  r.out.gdal -c --overwrite input=labels output="$2" type=Int32' - "$@"
"""
_ORFEO = f"""
ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS=1 otbcli_LargeScaleMeanShift -in "$1" -ranger $3 \
  -minsize {_SMALLEST} -mode raster -mode.raster.out "$2" int32
"""
_PEERS = {
    "GRASS's i.segment": Peer("grass", _GRASS, ("0.1", "0.2", "0.3")),
    "Orfeo's large-scale mean shift": Peer(
        "otbcli_LargeScaleMeanShift", _ORFEO, ("20", "30", "45")
    ),
}


def installed_peers() -> dict[str, Peer]:
    return {name: peer for name, peer in _PEERS.items() if shutil.which(peer.program)}
