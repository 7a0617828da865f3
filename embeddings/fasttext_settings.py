"""Apart from `fasttext`, so that the command can show the defaults without loading NumPy."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class FastTextSettings:
    """The defaults are the paper's."""

    dim: int = 300
    min_count: int = 5
    epochs: int = 10
    buckets: int = 2_000_000
    max_words: int = 1_000_000
    threads: int
