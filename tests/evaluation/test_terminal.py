"""Nothing that a file holds may reach the terminal as a control character."""

import json
import unicodedata

import pytest

ESCAPES = "\x1b[2J\x9b31m\x07"


def write(path, form="dog", upos="NOUN", head=0):
    path.parent.mkdir(exist_ok=True)
    word = f"1\t{form}{ESCAPES}\t_\t{upos}{ESCAPES}\t_\t_\t{head}\troot{ESCAPES}\t_\t_"
    path.write_text(f"# sent_id = one{ESCAPES}\n{word}\n\n", encoding="utf-8")


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "gold/a.conllu")
    write(tmp_path / "tagged/a.conllu", upos="VERB")
    write(tmp_path / "other/a.conllu", form="cat")
    write(tmp_path / "cycle/a.conllu", head=1)


@pytest.mark.parametrize(
    ("arguments", "expected_status"),
    [
        ("compare gold/a.conllu tagged/a.conllu", 0),
        ("compare gold/a.conllu tagged/a.conllu --json", 0),
        ("compare gold/a.conllu other/a.conllu", 1),
        ("evaluate gold/a.conllu cycle/a.conllu", 1),
        ("evaluate gold other", 1),
        *((f"evaluate gold tagged --breakdown --format {kind}", 0) for kind in ("table", "tsv", "latex", "json")),
    ],
)
def test_control_characters_are_spelled_out(cli, arguments, expected_status):
    status, out, err = cli(*arguments.split())
    assert status == expected_status
    assert {character for character in out + err if unicodedata.category(character) == "Cc"} <= {"\n", "\t"}
    assert "u001b[2J" in out + err


def test_json_still_holds_the_true_values(cli):
    [passage] = json.loads(cli("compare", "gold/a.conllu", "tagged/a.conllu", "--json").out)["differing"]
    assert passage["sent_id"] == f"one{ESCAPES}"
