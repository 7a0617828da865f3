"""The choices that a user can make for one annotation."""

from dataclasses import dataclass
from typing import Literal

from udpipe_future.treebank.outputs import Output


@dataclass(frozen=True, kw_only=True)
class Options:
    """The keywords that a pipeline takes when it is called. They are also options of the command `predict`.

    Attributes:
        decoding: With `"best"`, every sentence gets a valid tree, real labels and non-empty lemmas. With
            `"original"`, the choices are the original UDPipe's, for comparison with it.
        keep_given: Fill only the gaps in the annotation, and build the best tree around the heads that are given.
        confidence: Put the probability of each prediction into `Word.confidence`.
        variant: The treebank whose conventions to follow, in a model that was trained on several.
        tag: Predict UPOS, XPOS, FEATS and lemmas.
        parse: Predict the tree.
    """

    decoding: Literal["best", "original"] = "best"
    keep_given: bool = False
    confidence: bool = False
    variant: str | None = None
    tag: bool = True
    parse: bool = True

    def asks_for(self, output: Output) -> bool:
        """Tell whether the output is to be predicted."""
        return self.parse if output.component == "parser" else self.tag
