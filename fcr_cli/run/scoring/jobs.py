"""The job that suits the scores that are asked for."""

from collections.abc import Sequence
from pathlib import Path

from fcr_cli.run.scoring.evaluate import Job, Options


def job_for(results: Sequence[Path], truth: Sequence[Path], options: Options) -> Job:
    if not options.has_classes:
        return Job(results, truth, options)
    from fcr_cli.run.scoring.classes import ClassJob  # Numba and shapely are slow to import

    return ClassJob(results, truth, options)
