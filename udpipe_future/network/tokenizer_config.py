"""Everything that decides the shape of the tokenizer's network, which `tokenizer.py` builds. It needs no TensorFlow."""

from dataclasses import dataclass
from typing import Annotated, NamedTuple

from msgspec import Meta

from udpipe_future.support.validation import Count, PositiveCount

BOUNDARIES = "boundaries"  # These are the names of the network's two outputs.
EDITS = "edits"

# A cache keeps positions in a window as float16, which is exact up to 2,048.
WindowPart = Annotated[int, Meta(gt=0, le=600)]


@dataclass(frozen=True, kw_only=True)
class TokenizerConfig:
    """The settings of our tokenizer. A model stores them, so changing a default here harms no saved model."""

    members: PositiveCount = 1  # The probabilities of this many networks of the same shape are averaged.
    ngram_dim: PositiveCount = 32  # The width of the n-grams' embeddings.
    dim: PositiveCount = 64  # The width of a character's state.
    distances: tuple[PositiveCount, ...] = (1, 2, 4, 8)  # Each layer reads the states this far to both sides.
    core: WindowPart = 400  # `features/text/windows.py` explains these two.
    margin: WindowPart = 40
    encoders: tuple[Count, ...] = ()  # The indices of the model's contextual inputs that the tokenizer reads.
    encoder_layers: tuple[Count, ...] = (3,)  # The states of these layers are joined. 0 stands for the embeddings.


class TokenizerSizes(NamedTuple):
    """The dimensions that the training data and the encoders decide."""

    ngrams: int
    variants: int
    edits: int
    subword_dims: tuple[int, ...]  # The width of each encoder's vectors.
