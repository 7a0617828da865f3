import shlex
import sys

import pytest
from udpipe_future.experiments.timing import benchmark
from udpipe_future.experiments.timing.inputs import copies

from udpipe_future import embed, read, sample

PYTHON = shlex.quote(sys.executable)


def test_start_up_is_left_out_of_the_rate(monkeypatch):
    def one_second_and_a_millisecond_per_word(arguments, log):
        return benchmark.Run(1 + sum(len(sentence.words) for sentence in read(arguments[1])) / 1000)

    monkeypatch.setattr(benchmark, "_measure", one_second_and_a_millisecond_per_word)
    sentences = read(sample.TEST)
    command = benchmark.Command("peer {input}", [sentences, copies(sentences, 3, False), sentences[:1]])
    start_up, *others = benchmark.time_commands({"peer": command}, {}, cache=None, rounds=1)
    assert round(start_up.run.seconds) == 1
    assert start_up.words_per_second is None
    assert [timing.words_per_second for timing in others] == pytest.approx([1000, 1000])


def test_copies_for_embedding_share_no_sentence():
    sentences = read(sample.TEST)
    distinct = [len({tuple(s.forms) for s in copies(sentences, count, True)}) for count in (1, 3)]
    assert distinct[1] == 3 * distinct[0]


def test_a_task_is_timed_on_three_sizes(cli, needs):
    needs("psutil")
    status, out, _ = cli("benchmark", "evaluate", sample.TEST)
    assert status == 0
    rows = [line.split() for line in out.splitlines()[2:]]
    assert [row[0] for row in rows] == ["evaluate"] * 3
    assert int(rows[0][2]) < int(rows[1][2]) == int(rows[2][2]) / 10
    assert "needs --model" in cli("benchmark", "text", sample.TEST).err


def test_a_peer_finds_the_files_that_the_originals_read(cli, needs, tiny_bert, tmp_path):
    needs("psutil")
    embed(f"bert:{tiny_bert}", sample.TEST, tmp_path / "test.npz")
    suffixes = ["-ud-train.conllu", "-ud-test.conllu", "-train.npz", "-test.npz", "-ud-train.conllu.npz"]
    paths = " ".join("{base}" + suffix for suffix in suffixes)
    peer = f"{PYTHON} -c 'import os, sys; list(map(os.stat, sys.argv[1:]))' {paths}"
    status, out, err = cli(
        "benchmark", "check", sample.TEST, "--copies", 1, "--cache", tmp_path / "test.npz", "--peer", peer
    )
    assert status == 0, err
    assert out.count("check   peer 1") == 2
    assert cli("benchmark", "check", sample.TRAIN, "--cache", tmp_path / "test.npz").status == 1


def test_a_failing_peer_is_shown_and_not_timed(cli, needs):
    needs("psutil")
    status, out, err = cli("benchmark", "check", sample.TEST, "--copies", 1, "--peer", f"{PYTHON} -c 1/0")
    assert status == 1
    assert out == ""
    assert "ZeroDivisionError" in err
