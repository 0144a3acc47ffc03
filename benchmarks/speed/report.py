"""`make bench`."""

import os

from benchmarks.runner import Bench
from benchmarks.speed import ceiling, commands, interfaces, large, methods, scores
from fcr_cli.core.errors import FcrError
from fcr_cli.files.formats.tables import csv_bytes

PARTS = {
    "whole": methods.whole,
    "photos": methods.at_native_size,
    "stages": methods.stages,
    "ceiling": ceiling.ceiling,
    "start-up": commands.start_up,
    "batch": commands.batch,
    "large": large.twelve_megapixels,
    "native": large.native_sizes,
    "scores": scores.papers_four,
    "edges": scores.edge_maps,
    "dense": scores.dense_boundaries,
    "inputs": interfaces.inputs,
    "files": interfaces.many_files,
    "outputs": interfaces.outputs,
    "cut": interfaces.cutting,
    "fuse": interfaces.fusion,
    "processors": methods.other_processors,
    "plain": methods.against_plain,
}


def bench(bench: Bench) -> None:
    """The environment variable PARTS may name some of the parts."""
    chosen = os.environ.get("PARTS", "").split() or list(PARTS)
    if unknown := set(chosen) - PARTS.keys():
        raise FcrError(f"there is no part {unknown.pop()}; PARTS takes {' '.join(PARTS)}")
    rows: list[list[object]] = [["what", "value", "unit", "peer", "peer_value", "ratio"]]
    for part in chosen:
        for what, value, unit, peer, theirs in PARTS[part](bench):
            rows.append([what, value, unit, peer, theirs, theirs and value / theirs])
            beside = f"{value / theirs:.3g}x {peer} ({theirs:.2f})" if theirs else peer
            print(f"{what:52}{value:9.2f} {unit:3} {beside}", flush=True)
    bench.save("speed.csv", csv_bytes(rows))
