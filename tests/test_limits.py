import time
from functools import partial

from fcr_cli import limits
from fcr_cli.workers import start_workers, stop_workers


def claimed_while_running(needed, _):
    limits.available_memory = lambda: 10**9
    with limits.memory_for(needed, "remedy"):
        time.sleep(0.05)
        return limits.claims.total.value


def test_workers_whose_jobs_do_not_fit_together_take_turns():
    pool = start_workers(3, "deza")
    totals = list(pool.map(partial(claimed_while_running, 4 * 10**8), range(12)))
    stop_workers()
    assert max(totals) == 8 * 10**8
