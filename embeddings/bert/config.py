"""Reading the architecture and the sizes of a pretrained encoder, such as BERT, without loading its weights.

Every encoder in Hugging Face's format has a file `config.json`. From it, `embedder.py` learns which layers the user
may ask for and how wide the vectors will be, and `encoder.py` learns which code can run the encoder.
"""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from udpipe_future.support.errors import needs_extra

# These values of `model_type` stand for architectures that have BERT's transformer layers.
BERT_TYPES = ("bert", "roberta", "xlm-roberta", "camembert")
# Most architectures store the depth, the width and the number of attention heads under these keys.
_SIZES = ("num_hidden_layers", "hidden_size", "num_attention_heads")


@dataclass(frozen=True, kw_only=True)
class EncoderConfig:
    """The part of an encoder's `config.json` that we use."""

    model_type: str  # Hugging Face's name for the architecture, such as `bert` or `t5`.
    depth: int  # The number of transformer layers, without the embedding layer below them.
    dim: int  # The width of each layer's states, and so of a word's vector.
    attention_heads: int  # The number of attention heads in each layer.
    is_like_bert: bool  # Whether its layers are exactly BERT's, so that our faster code in `packed.py` can run it.


def read_config(folder: Path) -> EncoderConfig:
    """Read the folder's `config.json`. The library transformers takes seconds to import, so we avoid it if we can."""
    values = json.loads((folder / "config.json").read_bytes())
    if not values.keys() >= set(_SIZES):
        # Some architectures store the sizes under other keys, which transformers translates to the usual ones.
        parsed = import_transformers().AutoConfig.from_pretrained(folder, trust_remote_code=False)
        values |= {name: getattr(parsed, name, 0) for name in _SIZES}
    # Our code implements only BERT's own activation and positions, and attention that looks in both directions.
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
    """Import Hugging Face's library transformers, and turn off its warnings and progress bars."""
    with needs_extra("bert"):  # If an import fails, the user is told which optional libraries to install.
        # transformers can be imported without torch, but would then fail later and less clearly.
        import torch  # noqa: F401
        import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers
