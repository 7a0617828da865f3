"""The examples of the README and of the manual run as written."""

import os
import re
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
from udpipe_future.experiments.recipe import load_recipe

from udpipe_future import sample

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(encoding="utf-8"), re.DOTALL)


def test_the_readmes_way_from_download_to_trees(needs, tiny, web_server, tmp_path, monkeypatch, capsys):
    """With the real encoders. Only the host, the treebank's content and the network's size stand in."""
    needs("torch", "transformers")
    if not shutil.which("bash"):
        pytest.skip("needs bash")
    url, served = web_server
    with tarfile.open(served / "hu.tar.gz", "w:gz") as archive:
        for name in (*(f"hu_szeged-ud-{split}.conllu" for split in ("train", "dev", "test")), "LICENSE.txt"):
            archive.add(sample.TEST, f"top/{name}")
    small = " ".join(map(str, tiny[: tiny.index("--tokenizer")]))
    prelude = f"""udpipe-future() {{
        case $1 in download) set -- "$@" --url {url}/hu.tar.gz;; train) set -- "$@" {small};; esac
        "$PYTHON" -m udpipe_future "$@"
    }}\n"""
    monkeypatch.chdir(tmp_path)
    [script] = (block for block in blocks("README.md", "sh") if "download" in block)
    environment = {**os.environ, "PYTHON": sys.executable}
    out = subprocess.check_output(["bash", "-ec", prelude + script], env=environment, encoding="utf-8")
    assert re.search(r"^LAS +\|", out, re.MULTILINE)
    assert "▶ Menjünk" in out
    exec(*blocks("README.md", "python"), {})
    assert "('Menjünk', " in capsys.readouterr().out


def test_the_python_page(needs, tmp_path, monkeypatch, capsys):
    needs("spacy")
    monkeypatch.chdir(tmp_path)
    exec("\n".join(blocks("docs/python.md", "python")), {})
    out = capsys.readouterr().out
    assert out.startswith("dog dog 3 (4, 7) 0.")
    assert "('dog', 'NOUN', 'nsubj')" in out


def test_the_manuals_recipe_loads(tmp_path):
    (tmp_path / "r.toml").write_text(*blocks("docs/experiments.md", "toml"))
    assert list(load_recipe(str(tmp_path / "r.toml")).rows) == ["BERT", "XLM-R"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_have_the_options_shown_and_links_lead_somewhere(cli, page):
    for line in re.findall("udpipe-future (.*)", "".join(blocks(page, "sh")).replace("\\\n", " ")):
        words = re.sub(r'"[^"]*"|#.*', "", line).split()
        status, usage, _ = cli(*words[: 2 if words[0] in ("experiment", "vectors", "cache") else 1], "--help")
        assert status == 0
        assert {word for word in words if word.startswith("--")} <= set(re.findall(r"--[\w-]+", usage)), line
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        headings = re.findall("^#+ (.*)", (page.parent / (path or page.name)).read_text(encoding="utf-8"), re.MULTILINE)
        assert anchor in ["", *(re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings)]
