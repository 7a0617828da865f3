"""A preset suggests options, which an encoder takes only if they suit it."""

import json
import shutil

import pytest

from udpipe_future.features.contextual.embedder import EmbedderRequest, load_embedder
from udpipe_future.support.hardware import Hardware

SUGGESTED = {"layers": "6-8", "attention": "1-10"}


@pytest.mark.parametrize(
    ("config", "given", "expected"),
    [
        ({"num_hidden_layers": 12}, {}, SUGGESTED),
        ({"num_hidden_layers": 12, "model_type": "xlm-roberta"}, {}, SUGGESTED),
        ({"num_hidden_layers": 12}, {"layers": "9"}, {"layers": "9", "attention": "1-10"}),
        ({"num_hidden_layers": 12}, {"attention": ""}, {"layers": "6-8"}),
        ({"num_hidden_layers": 24}, {}, {}),
        ({"num_hidden_layers": 3}, {}, {}),
        ({"num_hidden_layers": 12, "model_type": "electra"}, {}, {}),
    ],
)
def test_suggested_options_give_the_record_of_explicit_ones(tiny_bert, tmp_path, config, given, expected):
    folder = shutil.copytree(tiny_bert, tmp_path / "encoder")
    (folder / "config.json").write_text(json.dumps(json.loads((folder / "config.json").read_bytes()) | config))
    suggested = EmbedderRequest(kind="bert", name=str(folder), options=given, suggested_options=SUGGESTED)
    explicit = EmbedderRequest(kind="bert", name=str(folder), options=expected)
    assert load_embedder(suggested, Hardware()).record == load_embedder(explicit, Hardware()).record
