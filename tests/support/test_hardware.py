import pytest

from udpipe_future.support import hardware
from udpipe_future.support.hardware import Hardware


@pytest.fixture(autouse=True)
def _eight_cores(monkeypatch):
    monkeypatch.setattr(hardware, "_enforced_cores", lambda: 8)
    for name in hardware.SCHEDULER_VARIABLES:
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize(("granted", "cores"), [("3", 3), ("64", 8), ("", 8), ("0", 8)])
def test_the_default_keeps_to_a_schedulers_grant(monkeypatch, granted, cores):
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", granted)
    assert (Hardware().cores, Hardware().is_unconstrained) == (cores, cores == 8)


def test_stages_take_turns_when_the_threads_are_limited():
    assert not Hardware(threads=2).is_unconstrained


@pytest.mark.parametrize("has", [True, False])
def test_bfloat16_needs_the_processor_and_a_default_or_a_wish(monkeypatch, has):
    monkeypatch.setattr(hardware, "has_bfloat16", lambda: has)
    cases = ("auto", True), ("auto", False), ("float32", True), ("bfloat16", False)
    assert [Hardware(precision=wish).uses_bfloat16(default) for wish, default in cases] == [has, False, False, has]
