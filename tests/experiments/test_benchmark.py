import shlex
import sys

import pytest
from udpipe_future.experiments.timing import benchmark, tasks
from udpipe_future.experiments.timing.inputs import copies

from udpipe_future import read, sample
from udpipe_future.cli.main import build_app


def test_start_up_is_left_out_of_the_rate(monkeypatch):
    def one_second_and_a_millisecond_per_word(arguments, log):
        return benchmark.Run(1 + sum(len(sentence.words) for sentence in read(arguments[1])) / 1000)

    monkeypatch.setattr(benchmark, "_measure", one_second_and_a_millisecond_per_word)
    plan = benchmark.Benchmark(sentences=read(sample.TEST), cache=None, given={}, rounds=1)
    start_up, *others = (timing for _, timing in plan.time({"peer": benchmark.Command("peer {input}", [1, 3])}))
    assert (round(start_up.run.seconds), start_up.words_per_second) == (1, None)
    assert [timing.words_per_second for timing in others] == pytest.approx([1000, 1000])


def test_copies_for_embedding_share_no_sentence():
    sentences = read(sample.TEST)
    distinct = [len({tuple(s.forms) for s in copies(sentences, count, True)}) for count in (1, 3)]
    assert distinct[1] == 3 * distinct[0]


def test_every_command_has_a_task():
    app = build_app()
    commands = {each.name or each.callback.__name__ for each in (*app.registered_commands, *app.registered_groups)}
    timed = {shlex.split(line)[3] for line in tasks.TASKS.values()}
    assert commands - timed == {"benchmark", "load-test", "serve"}  # The last is the task `rest`.


def test_commands_and_functions_are_timed_on_three_sizes(cli, needs):
    needs("psutil")
    rows = [line.split() for line in cli("benchmark", "download,score", sample.TEST).out.splitlines()[2:]]
    assert [row[0] for row in rows] == ["download"] * 3 + ["score"] * 3
    assert int(rows[0][2]) < int(rows[1][2]) == int(rows[2][2]) / 10
    assert "needs --model" in cli("benchmark", "text", sample.TEST).err


def test_a_failing_peer_is_shown_and_not_timed(cli, needs):
    needs("psutil")
    status, out, err = cli("benchmark", "help", sample.TEST, "--peer", f"{shlex.quote(sys.executable)} -c 1/0")
    assert (status, out) == (1, "")
    assert "ZeroDivisionError" in err
