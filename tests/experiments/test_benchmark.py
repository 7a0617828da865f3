import shlex
import sys

from udpipe_future.experiments import benchmark

from udpipe_future import sample


def test_start_up_is_left_out_of_the_rate(monkeypatch):
    def one_second_and_a_millisecond_per_word(arguments, log):
        with open(arguments[1], encoding="utf-8") as stream:  # noqa: PTH123
            return benchmark.Run(1 + sum(line[0].isdigit() for line in stream) / 1000, 0)

    monkeypatch.setattr(benchmark, "_measure", one_second_and_a_millisecond_per_word)
    plan = benchmark.Benchmark(task="predict", file=sample.TEST, model="", cache=None, threads=1, rounds=1)
    [(_, timing)] = plan.time({"peer": benchmark.Command("peer {input}", repeat=3)})
    assert (round(timing.words_per_second), round(timing.start_up_seconds)) == (1000, 1)


def test_a_failing_peer_is_shown_and_not_timed(cli, needs, monkeypatch):
    needs("psutil")
    monkeypatch.setitem(benchmark._OURS, "embed", "embed --help")
    status, out, err = cli("benchmark", "embed", sample.TEST, "--peer", f"{shlex.quote(sys.executable)} -c 1/0")
    assert (status, out) == (1, "")
    assert "ZeroDivisionError" in err
