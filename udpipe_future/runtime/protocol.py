"""What the pipeline needs from a network. Importing this module loads no library that runs one."""

from typing import Protocol

from udpipe_future.features.arrays import Arrays, Floats, Ints


class Runtime(Protocol):
    """A network that is ready to compute. Several threads may call it at once.

    It works in two steps, because the tree must be decoded before its arcs can be labelled.
    """

    uses_tensorflow: bool  # TensorFlow has threads of its own. Otherwise a call computes in the calling thread.

    @property
    def description(self) -> str:
        """Where and how it computes, such as "the CPU (2 threads, float32)"."""
        ...

    def score(self, inputs: Arrays) -> Arrays:
        """Take the result of `Featurizer.inputs`, and return log-probabilities by the names of the outputs.

        A tag has [words, classes], and HEAD has [words, 1 + longest sentence]. Further items are for `label`.
        """
        ...

    def label(self, scores: Arrays, lengths: Ints, heads: Ints) -> Floats:
        """Return the log-probabilities [words, classes] of DEPREL, given the result of `score` and each word's head."""
        ...
