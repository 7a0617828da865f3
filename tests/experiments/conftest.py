import shutil

import pytest

from udpipe_future import sample

TINY = """
treebanks = ["en_sample"]
we_dim = 16
cle_dim = 8
rnn_cell_dim = 16
rnn_layers = 1
rnn_layers_tagger = 0
rnn_layers_parser = 0
parser_deprel_dim = 8
epochs = "2:1e-2"
min_epoch_batches = 10
"""


@pytest.fixture
def experiment(cli, needs, tmp_path):
    """Run `experiment COMMAND` on the bundled sample, with the tiny settings and `tmp_path / "rows.toml"`."""
    needs("matplotlib", "submitit")
    (folder := tmp_path / "ud/UD_English-Sample").mkdir(parents=True)
    for split, source in (("train", sample.TRAIN), ("dev", sample.TEST), ("test", sample.TEST)):
        shutil.copy(source, folder / f"en_sample-ud-{split}.conllu")

    def run(command, *options):
        (tmp_path / "mine.toml").write_text(f"[all]{TINY}{(tmp_path / 'rows.toml').read_text()}")
        data = [] if command == "report" else ["--data", tmp_path / "ud"]
        return cli("experiment", command, tmp_path / "mine.toml", "--work", tmp_path / "work", *data, *options)

    return run
