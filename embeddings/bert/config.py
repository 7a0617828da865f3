"""What we need to know of an encoder before its weights are loaded."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from udpipe_future.support.errors import needs_extra

BERT_TYPES = ("bert", "roberta", "xlm-roberta", "camembert")
_SIZES = ("num_hidden_layers", "hidden_size", "num_attention_heads")


@dataclass(frozen=True, kw_only=True)
class EncoderConfig:
    """The part of an encoder's `config.json` that decides which options it allows and how wide its rows are."""

    model_type: str
    depth: int  # The number of layers above the embeddings.
    dim: int
    attention_heads: int  # The number in each layer.
    is_like_bert: bool  # Whether its layers are exactly BERT's, which we can run with our own code.


def read_config(folder: Path) -> EncoderConfig:
    """Read the encoder's configuration, if possible without the seconds that importing transformers takes."""
    values = json.loads((folder / "config.json").read_bytes())
    if not values.keys() >= set(_SIZES):
        # Some architectures have their own names for the sizes, and transformers knows those.
        parsed = import_transformers().AutoConfig.from_pretrained(folder, trust_remote_code=False)
        values |= {name: getattr(parsed, name, 0) for name in _SIZES}
    is_like_bert = (
        values.get("model_type") in BERT_TYPES
        and values.get("hidden_act", "gelu") == "gelu"
        and values.get("position_embedding_type", "absolute") == "absolute"
        and not values.get("is_decoder")
    )
    return EncoderConfig(
        model_type=values.get("model_type", ""),
        depth=values["num_hidden_layers"],
        dim=values["hidden_size"],
        attention_heads=values["num_attention_heads"],
        is_like_bert=is_like_bert,
    )


def import_transformers() -> Any:
    """Import transformers, and turn off its warnings and progress bars."""
    with needs_extra("bert"):
        import torch  # noqa: F401
        import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers
