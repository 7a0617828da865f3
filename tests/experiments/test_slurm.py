"""Against a real one-node Slurm, which `.ci/slurm` starts. It never touches a cluster that it is not told to use."""

import os
import subprocess
import time

import pytest


@pytest.fixture(autouse=True)
def _slurm(monkeypatch, lacking):
    if not (conf := os.environ.get("UDPIPE_FUTURE_TEST_SLURM")):
        lacking("needs the Slurm that .ci/slurm starts, with its configuration in UDPIPE_FUTURE_TEST_SLURM")
    monkeypatch.setenv("SLURM_CONF", conf)
    # Importing submitit would otherwise close all log handlers, and with them the stream that pytest captures.
    monkeypatch.setenv("SUBMITIT_LOG_LEVEL", "NOCONFIG")


def wait_for(condition, describe=str):
    deadline = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < deadline, describe()
        time.sleep(0.3)


def test_a_recipe_survives_a_requeue_and_a_cancellation(experiment, tmp_path):
    # A stopped job runs on for some seconds until Slurm kills it, and the training must not end within them.
    (tmp_path / "rows.toml").write_text("[rows]\none = { epochs = '50:1e-2', min_epoch_batches = 50 }\n")
    submit = ["run", "--slurm", "--threads", 1, "--memory", 2, "--time", 10]
    assert experiment(*submit).err.count("Slurm job") == 3
    assert "train en_sample" not in experiment(*submit).err  # It is in the queue already.
    [job] = tmp_path.glob("work/jobs/train-*")

    def logged(text):
        wait_for(lambda: (job / "log").exists() and text in (job / "log").read_text(), lambda: experiment("status").out)

    def slurm(*command):
        subprocess.run([word.format((job / "slurm-id").read_text()) for word in command], check=True)

    logged("Epoch 1/")
    slurm("scontrol", "requeue", "{}")
    wait_for(lambda: "queued: train" in experiment("status").out)
    wait_for(lambda: subprocess.check_output(["squeue", "-h", "-t", "COMPLETING"]) == b"")
    slurm("scontrol", "update", "JobId={}", "StartTime=now+3")  # Any sooner, the node would refuse it.
    logged("Resuming after epoch")

    slurm("scancel", "{}")
    wait_for(lambda: subprocess.check_output(["squeue", "-h"]) == b"")
    status = experiment("status").out
    assert "interrupted: train en_sample one" in status
    assert "It needs train en_sample one" in status
    assert experiment(*submit).err.count("Slurm job") == 2
    wait_for(lambda: experiment("status").out == "3 done\n", lambda: experiment("status").out)
    log = (job / "log").read_text()
    assert log.count("Resuming after epoch") == 2
    assert log.count("Epoch 1/") == 1
    assert "| one | ours | 1 | 1 |" in experiment("report").out


def test_the_process_gets_all_the_cores_of_its_job(experiment, tmp_path, monkeypatch):
    # This confines a process to the cores that srun asks for, as a cluster does that binds processes to cores.
    monkeypatch.setenv("SLURM_EXACT", "1")
    (tmp_path / "rows.toml").write_text("[rows]\none = { epochs = '100:1e-2' }\n")
    assert experiment("run", "--slurm", "--threads", 2, "--memory", 2, "--time", 10).status == 0
    [job] = tmp_path.glob("work/jobs/train-*")
    try:
        wait_for((job / "log").exists, lambda: experiment("status").out)
        step = subprocess.check_output(["scontrol", "show", "step", (job / "slurm-id").read_text() + ".0"], text=True)
    finally:
        subprocess.run(["scancel", *(path.read_text() for path in tmp_path.glob("work/jobs/*/slurm-id"))], check=True)
    assert " CPUs=2 " in step
