"""This module runs an experiment's jobs, such as trainings (see `jobs.py`), on this machine and not on a cluster."""

import logging
from collections.abc import Sequence
from multiprocessing.pool import AsyncResult, ThreadPool
from queue import SimpleQueue

from udpipe_future.support.errors import InputError
from udpipe_future.support.hardware import Hardware

from .jobs import Job

log = logging.getLogger(__name__)


def run_locally(jobs: Sequence[Job], processes: int, hardware: Hardware) -> None:
    """Run up to `processes` jobs at a time, each after those that it needs. At the end, report the ones that failed."""
    waiting = list(jobs)
    running: dict[Job, AsyncResult[bool]] = {}
    ended: SimpleQueue[Job] = SimpleQueue()
    failures = []

    def execute(job: Job) -> bool:
        try:
            return job.execute(hardware)
        finally:
            ended.put(job)

    # Each thread only waits for its job's child process. Unlike `ThreadPoolExecutor`, this pool does not wait for its
    # threads after Ctrl-C.
    with ThreadPool(processes) as pool:
        while waiting or running:
            unfinished = {*waiting, *running}
            ready = [job for job in waiting if unfinished.isdisjoint(job.needs)]
            for job in ready[: processes - len(running)]:
                waiting.remove(job)
                running[job] = pool.apply_async(execute, [job])
            job = ended.get()  # This waits until any of the running jobs ends.
            is_done = running.pop(job).get()
            log.info("%s: %s", job.name, "done" if is_done else "failed")
            if not is_done:
                failures.append(job.describe("failed"))
    if failures:
        raise InputError("\n".join([f"{len(failures)} jobs failed", *failures]))
