"""This module hands an experiment's jobs (see `jobs.py`) to a cluster's scheduler Slurm, through the library submitit.

Slurm's command `sbatch` submits a job, `squeue` lists the unfinished ones, and `srun` starts a job's process on a node.
"""

import logging
import shutil
import signal
import subprocess
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from udpipe_future.support.errors import InputError, needs_extra
from udpipe_future.support.files import write_text
from udpipe_future.support.hardware import Hardware

from .jobs import SLURM_ID, Job

log = logging.getLogger(__name__)

MAX_REQUEUES = 100  # A job that runs out of time is queued again up to this many times, and keeps its epochs.


def sbatch_options(gpus: int, memory_gb: int, minutes: int, further: Sequence[str]) -> dict[str, Any]:
    """Collect what each job asks Slurm for, under submitit's names. `further` holds options like `partition=gpu`."""
    if wrong := [option for option in further if "=" not in option]:
        raise InputError(f"--sbatch takes KEY=VALUE, not {wrong[0]!r}")
    return {
        "gpus_per_node": gpus or None,
        "mem": f"{memory_gb}G",
        "time": minutes,
        "additional_parameters": {"requeue": True, **dict(option.split("=", 1) for option in further)},
        # In Slurm 22.05 to 23.02, srun does not inherit this from sbatch, and would give all our threads one core.
        "setup": ["export SRUN_CPUS_PER_TASK=$SLURM_CPUS_PER_TASK"],
    }


def submit_to_slurm(jobs: Sequence[Job], options: dict[str, Any], hardware: Hardware) -> None:
    """Submit the jobs that are not in the queue yet, with the `sbatch_options`. Each follows those that it needs."""
    if not shutil.which("sbatch"):
        raise InputError("--slurm needs Slurm's sbatch, which is not on the PATH")
    with needs_extra("experiments"):
        import submitit

    queue = slurm_queue(jobs)
    for job in jobs:
        if job.slurm_id in queue:
            continue
        # With `afterany`, a job starts even if one that it needs has failed, and then reports that as its own failure.
        # With `afterok` it would wait for ever.
        after = ",".join(f"afterany:{need.slurm_id}" for need in job.needs if need.slurm_id in queue)
        executor = submitit.SlurmExecutor(job.folder / "slurm", max_num_timeout=MAX_REQUEUES)
        executor.update_parameters(
            job_name=job.folder.name, cpus_per_task=hardware.cores, dependency=after or None, **options
        )
        if not job.step.uses_gpu:
            executor.update_parameters(gpus_per_node=None)
        try:
            write_text(job.folder / SLURM_ID, executor.submit(_Submission(job, hardware)).job_id)
        except submitit.core.utils.FailedJobError as error:
            raise InputError(f"Slurm refused {job.name}: {str(error).strip()}") from None
        queue.add(job.slurm_id)
        log.info("%s: Slurm job %s", job.name, job.slurm_id)


def slurm_queue(jobs: Iterable[Job]) -> set[str]:
    """Return the ids that are pending or running. submitit would ask Slurm's accounting, which some clusters lack."""
    if not (any(job.slurm_id for job in jobs) and shutil.which("squeue")):
        return set()
    listing = subprocess.run(["squeue", "--me", "--noheader", "--format=%i"], capture_output=True, text=True)
    if listing.returncode:
        raise InputError(f"squeue failed: {listing.stderr.strip()}")
    return set(listing.stdout.split())


@dataclass(frozen=True)
class _Submission:
    """The object that submitit calls on the cluster's node."""

    job: Job
    hardware: Hardware

    def __call__(self) -> None:
        # Slurm stops a job by sending SIGTERM to all its processes, and SIGKILL a little later. submitit makes us
        # outlive SIGTERM, so we would see our child die and record a failure. So we ignore SIGTERM, and the child
        # inherits that. SIGKILL then ends both processes, which leaves the job interrupted and not failed.
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        if not self.job.execute(self.hardware):
            raise InputError(f"{self.job.name} failed; its log is in {self.job.folder}")

    def checkpoint(self) -> Any:
        """Tell submitit to queue the same job again after a pre-emption. Its partial work is on the disk already."""
        from submitit.helpers import DelayedSubmission

        return DelayedSubmission(self)
