"""Running jobs in local processes, or handing them to Slurm."""

import graphlib
import logging
import shutil
import subprocess
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from multiprocessing.pool import ThreadPool
from queue import SimpleQueue
from typing import Any

from udpipe_future.support.errors import InputError, needs_extra
from udpipe_future.support.files import write_text
from udpipe_future.support.hardware import Hardware

from .jobs import SLURM_ID, Job

log = logging.getLogger(__name__)

MAX_REQUEUES = 100  # After running out of time. Each run keeps the epochs that it finished.


def still_to_do(jobs: Collection[Job]) -> list[Job]:
    """The undone jobs that lead to an undone end. So models and caches may be deleted once their results exist."""
    needed_by_others = {need for job in jobs for need in job.needs}
    wanted: set[Job] = set()
    for job in reversed(list(jobs)):
        if (job in wanted or job not in needed_by_others) and not job.is_done:
            wanted |= {job, *job.needs}
        else:
            wanted.discard(job)
    return [job for job in jobs if job in wanted]


def run_locally(jobs: Sequence[Job], processes: int, hardware: Hardware) -> list[Job]:
    """Each job starts once those that it needs have ended. Returns the jobs that failed."""
    ranks = {job: rank for rank, job in enumerate(jobs)}
    graph = graphlib.TopologicalSorter({job: [need for need in job.needs if need in ranks] for job in jobs})
    graph.prepare()
    ready: list[Job] = []
    ended: SimpleQueue[tuple[Job, bool | BaseException]] = SimpleQueue()
    running, failed = 0, []

    def start(job: Job) -> None:
        def report(outcome: bool | BaseException) -> None:
            ended.put((job, outcome))

        pool.apply_async(job.execute, [hardware], callback=report, error_callback=report)

    with ThreadPool(processes) as pool:  # Unlike an executor, it does not wait after Ctrl-C.
        while graph.is_active():
            ready = sorted([*ready, *graph.get_ready()], key=ranks.__getitem__)  # So results come as models do.
            while ready and running < processes:
                start(ready.pop(0))
                running += 1
            job, outcome = ended.get()
            if isinstance(outcome, BaseException):
                raise outcome
            graph.done(job)
            running -= 1
            log.info("%s: %s", job.name, "done" if outcome else "failed")
            failed += [] if outcome else [job]
    return failed


@dataclass(frozen=True, kw_only=True)
class Requests:
    """What each job asks Slurm for."""

    gpus: int
    memory_gb: int
    minutes: int
    sbatch: Mapping[str, str] = field(default_factory=dict)


def submit_to_slurm(jobs: Sequence[Job], requests: Requests, hardware: Hardware) -> None:
    if not shutil.which("sbatch"):
        raise InputError("--slurm needs Slurm's sbatch, which is not on the PATH")
    with needs_extra("experiments"):
        import submitit

    queue = slurm_queue(jobs)
    ids = {job: str(job.slurm_id) for job in jobs if job.slurm_id in queue}
    for job in (job for job in jobs if job not in ids):
        executor = submitit.SlurmExecutor(job.folder / "slurm", max_num_timeout=MAX_REQUEUES)
        # After any end: a job whose input failed says so, where Slurm would keep it pending for ever.
        after = [f"afterany:{ids[need]}" for need in job.needs if need in ids]
        executor.update_parameters(
            job_name=job.folder.name, time=requests.minutes, mem=f"{requests.memory_gb}G",
            cpus_per_task=hardware.cores, gpus_per_node=(job.step.uses_gpu and requests.gpus) or None,
            dependency=",".join(after) or None, additional_parameters={"requeue": True, **requests.sbatch},
        )  # fmt: skip
        try:
            ids[job] = executor.submit(_Requeueable(job, hardware)).job_id
        except submitit.core.utils.FailedJobError as error:
            raise InputError(f"Slurm refused {job.name}: {str(error).strip()}") from None
        write_text(job.folder / SLURM_ID, ids[job])
        log.info("%s: Slurm job %s", job.name, ids[job])


def slurm_queue(jobs: Iterable[Job]) -> set[str]:
    """The ids that are pending or running. submitit would ask the accounting, which not every cluster has."""
    if not (any(job.slurm_id for job in jobs) and shutil.which("squeue")):
        return set()
    listing = subprocess.run(["squeue", "--me", "--noheader", "--format=%i"], capture_output=True, text=True)
    if listing.returncode:
        raise InputError(f"squeue failed: {listing.stderr.strip()}")
    return set(listing.stdout.split())


@dataclass(frozen=True)
class _Requeueable:
    job: Job
    hardware: Hardware

    def __call__(self) -> None:
        if not self.job.execute(self.hardware):
            raise InputError(f"{self.job.name} failed; its log is in {self.job.folder}")

    def checkpoint(self) -> Any:
        """submitit calls it on pre-emption. The job's own checkpoint is already on the disk."""
        from submitit.helpers import DelayedSubmission

        return DelayedSubmission(self)
