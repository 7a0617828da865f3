import json
import shutil
import tarfile

import udpipe_future
from udpipe_future import sample
from udpipe_future.support.files import file_digest


def result_of(tmp_path, row):
    return json.loads((tmp_path / f"work/results/mine/en_sample/{row}.1.json").read_bytes())


def test_flair_elmo_and_an_ensemble_run_from_raw_text_and_a_failure_stops_no_other(
    experiment, shared, tiny_flair, tmp_path
):
    (tmp_path / "en.vec").write_text("2 2\nthe 1 0\ndog 0 1\n")
    (tmp_path / "rows.toml").write_text(f"""
input = "text"
fasttext = true
vectors = "{{language}}.vec"
contextual = ['flair:{tiny_flair}', 'elmo:{shared / "golden/elmo"}']
baseline = "one"
[rows]
broken = {{ contextual = ["bert@colour=red"] }}
one = {{}}
two = {{ ensemble = 2 }}
[originals]
segmented = "the original's segmentation"
[figures]
gains = {{ by = "training words", rows = ["two"] }}
""")
    status, _, err = experiment("run", "--jobs", 2)
    assert status == 1
    assert "4 jobs failed" in err
    status, out, _ = experiment("status")
    assert status == 1
    assert "no option 'colour'" in out
    assert out.splitlines()[-1] == "11 done, 4 failed"

    result = result_of(tmp_path, "two")
    assert [embedder.partition(":")[0] for embedder in result["embedders"]] == ["flair", "elmo"]
    assert result["seed"] == 42
    assert result["data"]["train"] == file_digest(sample.TRAIN)
    assert len(result["curve"]) == 2
    assert {"tensorflow", "udpipe-future"} <= result["libraries"].keys()
    assert 0 < result["scores"]["LAS"] < 1  # Gold columns that leaked through would give 1.
    [table, *others] = tmp_path.glob("work/jobs/**/word_vectors.npy")
    assert [table.samefile(other) for other in others] == [True, True]
    assert not list(tmp_path.glob("work/jobs/**/checkpoint.npz"))

    out = experiment("report").out
    assert "as a substitute for the original's segmentation" in out
    assert "| two † | one |" in out
    assert "Rows without results: broken" in out
    assert {path.name for path in tmp_path.glob("work/reports/mine/*.pdf")} == {"gains.pdf", "learning-curves.pdf"}

    def to_do(*options):
        lines = experiment("run", "--dry-run", "--row", "one", *options).out.splitlines()
        return [line.split()[0] for line in lines[:-2]]

    assert to_do() == []
    assert to_do("--set", "decoding=original") == ["score"]
    assert to_do("--set", "dropout=0.1") == ["train", "score"]
    (tmp_path / "en.vec").write_text("2 2\nthe 1 0\ndog 0 2\n")
    assert to_do() == ["vectors", "train", "score"]
    assert experiment("run", "--row", "two", "--set", "vectors=absent.vec").err.endswith("absent.vec\n")


def test_fetch_gets_treebanks_and_dumps_once(cli, needs, web_server, tmp_path):
    url, served = web_server
    with tarfile.open(served / "UD_Lithuanian-HSE-2.3.tar.gz", "w:gz") as archive:
        for name in ("lt_hse-ud-train.conllu", "lt_hse-ud-test.conllu", "LICENSE.txt"):
            archive.add(sample.TEST, f"top/{name}")
    command = ["experiment", "fetch", "table1", "--treebanks", "lt_hse", "--row", "WE", "--work", tmp_path / "w"]
    command += ["--url", url + "/{treebank}-{release}.tar.gz", "--dump-url", url + "/{edition}.bz2"]
    assert "--set corpus=FILE" in cli(*command).err
    (served / "lt.bz2").write_bytes(b"dump")
    assert cli(*command).status == 0
    assert (tmp_path / "w/data/wikipedia/ltwiki.xml.bz2").read_bytes() == b"dump"
    shutil.rmtree(served)
    assert cli(*command).status == 0


def test_shards_keep_the_text_and_have_unique_ids(cli, model, tmp_path):
    (tmp_path / "in").mkdir()
    texts = {"a": "The dog sleeps.\nA cat waits.\r\n\r\n" * 4, "b": "We left.\n"}
    for name, text in texts.items():
        (tmp_path / f"in/{name}.txt").write_bytes(text.encode())
    command = ["experiment", "annotate", model, tmp_path / "in", "-o", tmp_path / "out"]
    command += ["--shard-size", 60, "--jobs", 2]
    assert cli(*command).status == 0
    shards = {path.name: udpipe_future.read(path) for path in sorted(tmp_path.glob("out/*.conllu"))}
    assert list(shards) == ["a-00001.conllu", "a-00002.conllu", "b-00001.conllu"]
    assert "".join(shard.text() for shard in shards.values()) == "".join(texts.values())
    assert len({sentence.comment("sent_id") for shard in shards.values() for sentence in shard}) == 9
    (tmp_path / "out/a-00002.conllu").unlink()
    assert "1 of 3 jobs to do" in cli(*command).err
    assert "earlier, longer split" in cli(*command, "--shard-size", 1000).err


def test_a_shard_replaces_a_file_that_is_not_its_own_only_on_request(cli, model, tmp_path):
    (tmp_path / "a.txt").write_text("The dog sleeps.\n")
    (tmp_path / "out").mkdir()
    (output := tmp_path / "out/a-00001.conllu").write_text("my corrections")
    command = ["experiment", "annotate", model, tmp_path / "a.txt", "-o", tmp_path / "out"]
    status, _, err = cli(*command)
    assert output.read_text() == "my corrections"
    assert status == 1
    assert "--overwrite" in err
    assert cli(*command, "--overwrite").status == 0
    assert udpipe_future.read(output).text() == "The dog sleeps.\n"


def test_a_teachers_row_annotates_text_without_the_scored_sentences(experiment, tmp_path):
    new = "1\tZebras" + "\t_" * 8 + "\n2\tgraze" + "\t_" * 8 + "\n\n"
    (tmp_path / "en.conllu").write_text(sample.TEST.read_text(encoding="utf-8") + new, encoding="utf-8")
    (tmp_path / "rows.toml").write_text('[rows]\nbig = {}\nsmall = { preset = "compact", teacher = "big" }')
    assert "has a teacher and no text" in experiment("run").err
    options = ["--row", "small", "--set", f"text={tmp_path}/{{language}}.conllu"]
    assert experiment("run", "--jobs", 2, *options).status == 0
    [silver] = tmp_path.glob("work/jobs/teach-*/output.conllu")
    assert [sentence.forms for sentence in udpipe_future.read(silver)] == [["Zebras", "graze"]]
    assert result_of(tmp_path, "small")["taught_words"] == 2

    (tmp_path / "work/results/mine/en_sample/big.1.json").write_text("[")
    status, _, err = experiment("run", *options)
    assert status == 0
    assert "which is damaged" in err
    assert result_of(tmp_path, "big")["taught_words"] == 0
