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


def wait_for(condition, describe=str):
    deadline = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < deadline, describe()
        time.sleep(0.3)


def test_a_recipe_survives_a_requeue_and_a_cancellation(experiment, tmp_path):
    (tmp_path / "rows.toml").write_text("[rows]\none = { epochs = '8:1e-2', min_epoch_batches = 50 }\n")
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
    assert "It needs train en_sample one" in experiment("status").out
    assert experiment(*submit).err.count("Slurm job") == 2
    wait_for(lambda: experiment("status").out == "3 done\n", lambda: experiment("status").out)
    log = (job / "log").read_text()
    assert (log.count("Resuming after epoch"), log.count("Epoch 1/")) == (2, 1)
    assert "| one | ours | 1 | 1 |" in experiment("report").out
