"""The methods that annotation (`pipeline/`) needs from a network, whichever library computes it.

`runtime.onnx.OnnxRuntime` and `network.network.Network` both have them. Importing this module loads neither library.
In the shapes, `words` runs over all words of a batch, sentence after sentence.
"""

from typing import Protocol

from udpipe_future.features.arrays import Arrays, Floats, Ints


class Runtime(Protocol):
    """A network that is ready to compute. Several threads may call it at once.

    It works in two steps, because the tree must be decoded before its arcs can be labelled.
    """

    uses_tensorflow: bool  # TensorFlow has threads of its own, while ONNX Runtime computes in the calling thread.

    @property
    def description(self) -> str:
        """Where and how it computes, such as "the CPU (2 threads, float32)"."""
        ...

    def score(self, inputs: Arrays) -> Arrays:
        """Take the result of `Featurizer.inputs`, and return log-probabilities by the names of the outputs.

        A tag has [words, classes]. HEAD has [words, 1 + longest sentence], where column 0 is for the root.
        The result also holds the hidden states that `label` needs.
        """
        ...

    def label(self, scores: Arrays, lengths: Ints, heads: Ints) -> Floats:
        """Return the log-probabilities [words, classes] of DEPREL, given the result of `score` and each word's head.

        `lengths` has the number of words in each sentence.
        """
        ...
