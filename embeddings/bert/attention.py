"""Turning BERT's attention between subwords into attention between words, which is a further input of the parser.

The paper does not use attention. For each word and attention head, we keep only the `TARGETS` highest weights, and
the offsets from that word to the words that receive them. `features/contextual/attention.py` describes how these
numbers are stored after the word's vector.

A window is a sequence of subwords that the encoder reads at once, and is usually a whole sentence. The windows of a
batch that have the same length form a group.
"""

import itertools
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from udpipe_future.features.arrays import Floats
from udpipe_future.features.contextual.attention import TARGETS

from .subwords import Window


class WordAttention:
    """It collects the attention of one batch, whose windows are sorted by length.

    Each layer is reduced to its strongest weights as it comes, since all weights together could take gigabytes.
    """

    def __init__(self, windows: Sequence[Window], device: torch.device) -> None:
        groups = itertools.groupby(windows, lambda window: len(window.ids))
        # These have a matrix [windows, words, subwords] for each group. Multiplying by the first kind sums over each
        # word's subwords, and multiplying by the second kind averages over them.
        self._members = [_membership(list(group)).to(device) for _, group in groups]
        self._shares = [members / members.sum(-1, keepdim=True).clamp(min=1) for members in self._members]
        # For each group and then for each layer, it holds the highest weights and the positions of their words.
        self._strongest: list[list[tuple[Tensor, Tensor]]] = [[] for _ in self._members]

    def add(self, group: int, weights: Tensor) -> None:
        """Take a layer's weights [windows, attention_heads, subwords, subwords] for one group of equal length.

        The attention from one word to another is averaged over the first word's subwords, and summed over the second's.
        """
        given = self._shares[group][:, None] @ weights  # [windows, attention_heads, words, subwords]
        # The attention between words is [windows, attention_heads, words, words].
        between = (given.flatten(1, 2) @ self._members[group].mT).unflatten(1, given.shape[1:3])
        # A word's attention to itself is replaced by its attention to the start token, such as `[CLS]`.
        between.diagonal(dim1=2, dim2=3).copy_(given[..., 0])
        self._strongest[group].append(between.topk(TARGETS))

    def rows(self) -> list[Floats]:
        """Return the weights and offsets of each window, as [words, columns]. Rows of padding may follow its words."""
        rows: list[Floats] = []
        for layers in self._strongest:
            # Both are [windows, attention heads of all layers, words, TARGETS].
            weights, targets = (torch.cat(part, dim=1) for part in zip(*layers, strict=True))
            offsets = targets - torch.arange(targets.shape[2], device=targets.device)[:, None]
            # A window with fewer than `TARGETS` words has targets in the padding. Their weight and offset are 0.
            by_head = torch.cat([weights, offsets * (weights > 0)], dim=-1)
            rows.extend(by_head.transpose(1, 2).flatten(2).cpu().numpy())
        return rows


def _membership(windows: Sequence[Window]) -> Tensor:
    """Return [windows, words, subwords], which is 1 where a subword belongs to a word and 0 elsewhere.

    Word `i` of a window has the subwords from `bounds[i]` up to `bounds[i + 1]`. For example, `[CLS] a b ##c [SEP]`
    has the bounds [1, 2, 4], and its two words get the rows [0, 1, 0, 0, 0] and [0, 0, 1, 1, 0].
    """
    # All windows are padded to one number of words, which must be enough to choose `TARGETS` words from.
    word_count = max(TARGETS, *(len(window.bounds) - 1 for window in windows))
    bounds = np.empty((len(windows), word_count + 1), int)
    for padded, window in zip(bounds, windows, strict=True):
        padded[:] = window.bounds[-1]  # A word of padding starts where it ends, so it has no subwords.
        padded[: len(window.bounds)] = window.bounds
    starts, ends = bounds[:, :-1, None], bounds[:, 1:, None]  # Both are [windows, words, 1].
    positions = np.arange(len(windows[0].ids))  # [subwords]
    return torch.from_numpy((starts <= positions) & (positions < ends)).float()
