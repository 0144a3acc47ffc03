import time
from functools import partial

import pytest

from fcr_cli.core import limits
from fcr_cli.methods.deza.settings import DezaSettings
from fcr_cli.run.executors.workers import start_workers, stop_workers


def claimed_while_running(needed, _):
    limits.available_memory = lambda: 10**9
    with limits.memory_for(needed, "remedy"):
        time.sleep(0.05)
        return limits.claims.total.value


def test_workers_whose_jobs_do_not_fit_together_take_turns():
    pool = start_workers(3, DezaSettings(), int)
    totals = list(pool.map(partial(claimed_while_running, 4 * 10**8), range(12)))
    stop_workers(pool)
    assert max(totals) == 8 * 10**8


@pytest.mark.parametrize(
    ("membership", "file"),
    [
        ("0::/slurm/job/step", "slurm/job/memory.max"),
        ("4:cpu,memory:/docker/1", "memory/memory.limit_in_bytes"),
    ],
)
def test_a_limit_on_any_enclosing_group_is_respected(tmp_path, monkeypatch, membership, file):
    for name, text in {
        "own": membership,
        file: 10**9,
        "slurm/memory.max": "max",
        "slurm/cpu.max": "50000 100000",
    }.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(limits, "_MEMBERSHIP", tmp_path / "own")
    monkeypatch.setattr(limits, "_CGROUPS", tmp_path)
    assert limits.available_memory() < 10**9
    if "slurm" not in membership:
        monkeypatch.setenv("SLURM_CPUS_PER_TASK", "1")
    assert limits.core_count() == 1
