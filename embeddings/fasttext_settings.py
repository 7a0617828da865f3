"""The settings for training FastText. They have their own module so that `--help` can show them without NumPy."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class FastTextSettings:
    """How FastText vectors are trained. The defaults are the paper's."""

    dim: int = 300  # The width of a vector.
    min_count: int = 5  # Words that occur less often get no vector.
    epochs: int = 10
    buckets: int = 2_000_000  # Character n-grams are hashed into this many vectors.
    max_words: int = 1_000_000  # Only this many of the commonest words are kept.
    threads: int
