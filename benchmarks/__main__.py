"""`python -m benchmarks TARGET...`, which the Makefile calls."""

import argparse
import os
import sys
from importlib import import_module
from pathlib import Path

# Each target's module, function and further arguments.
TARGETS = {
    "table1": (".paper.tables", "table1"),
    **{
        name: (".paper.tables", "paper_table", name)
        for name in ("table2", "table3", "table4", "deza")
    },
    "seeds": (".paper.tables", "seeds"),
    "readings": (".paper.tables", "readings"),
    **{f"figure{number}": (".paper.figures", f"figure{number}") for number in range(2, 7)},
    "example": (".paper.figures", "example"),
    "classes-example": (".classes_example", "classes_example"),
    **{name: (".peers.comparison", name) for name in ("regions", "hierarchies", "sam")},
    "superpixels": (".peers.superpixels", "superpixels"),
    "details": (".drawings", "details"),
    "clicks": (".peers.clicks", "clicks"),
    "cutouts": (".cutouts", "cutouts"),
    "classes": (".peers.classes", "classes"),
    "rasters": (".rasters", "rasters"),
    "labelling": (".labelling", "labelling"),
    "tune-deza": (".tuning", "tune_deza"),
    "bench": (".speed.report", "bench"),
    "train": ("training.recipe", "train"),
    "train-decoders": ("training.recipe", "train_decoders"),
    "ablation": ("training.recipe", "ablation"),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("targets", nargs="+", choices=TARGETS)
    parser.add_argument("--bsds", type=Path, required=True, help="the BSDS300 or BSDS500 folder")
    parser.add_argument("--coco", type=Path, default=Path("data/coco"))
    parser.add_argument("--objects", type=Path, default=Path("data/objects"))
    parser.add_argument("--classes", type=Path, default=Path("data/classes"))
    parser.add_argument("--subjects", type=Path, default=Path("data/subjects"))
    parser.add_argument("--mattes", type=Path, default=Path("data/mattes"))
    parser.add_argument("--out", type=Path, default=Path("results"))
    parser.add_argument("--limit", type=int, help="take only this many images, as a trial")
    arguments = parser.parse_args()
    # One thread to a process, set before NumPy loads.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
    from benchmarks.runner import Bench
    from fcr_cli.core.errors import FcrError

    # A trial must not replace the full tables.
    out = arguments.out / f"trial-{arguments.limit}" if arguments.limit else arguments.out
    names = ("bsds", "coco", "objects", "classes", "subjects", "mattes")
    folders = {name: getattr(arguments, name).expanduser() for name in names}
    try:
        for target in arguments.targets:
            print(f"\n{target}", flush=True)
            module, function, *rest = TARGETS[target]
            run = getattr(import_module(module, __package__), function)
            run(Bench(out=out, limit=arguments.limit, **folders), *rest)
    except FcrError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit("Interrupted. Scores so far are kept; run it again to go on.")


if __name__ == "__main__":
    main()
