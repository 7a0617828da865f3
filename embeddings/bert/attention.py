"""Turning the attention between subwords into attention between words.

`features/contextual/attention.py` describes the columns that the result takes in a word's row.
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

    def __init__(self, windows: Sequence[Window]) -> None:
        self._members = [_membership(list(group)) for _, group in itertools.groupby(windows, lambda w: len(w.ids))]
        self._layers: list[list[Tensor]] = []

    def add(self, groups: Sequence[Tensor]) -> None:
        """Take a layer's weights, which are [windows, attention_heads, subwords, subwords] for each length."""
        self._layers.append([_strongest(*pair) for pair in zip(groups, self._members, strict=True)])

    def rows(self) -> list[Floats]:
        """Return [words, columns] for each window. Padding may follow the rows of its words."""
        groups = (torch.cat(layers, dim=2).flatten(2).cpu().numpy() for layers in zip(*self._layers, strict=True))
        return [rows for group in groups for rows in group]


def _membership(windows: Sequence[Window]) -> Tensor:
    """Return [windows, 1, words, subwords], which is 1 where a subword belongs to a word and 0 elsewhere."""
    words = max(TARGETS, *(len(window.bounds) - 1 for window in windows))
    bounds = np.array([window.bounds + window.bounds[-1:] * (1 + words - len(window.bounds)) for window in windows])
    past = np.arange(len(windows[0].ids)) >= bounds[:, None, :, None]
    return torch.from_numpy(past[:, :, :-1] & ~past[:, :, 1:]).float()


def _strongest(weights: Tensor, members: Tensor) -> Tensor:
    """Return the strongest weights and the offsets of their targets, as [windows, words, attention_heads, columns].

    A word gives the mean of its subwords' attention, and receives the sum.
    """
    members = members.to(weights.device)
    given = members / members.sum(-1, keepdim=True).clamp(min=1) @ weights
    between = given @ members.mT  # [windows, attention_heads, words, words]
    between.diagonal(dim1=2, dim2=3).copy_(given[..., 0])  # A word's own place holds its attention to the start token.
    values, targets = between.topk(TARGETS)
    offsets = targets - torch.arange(between.shape[2], device=weights.device)[:, None]
    return torch.cat([values, offsets * (values > 0)], dim=-1).transpose(1, 2)
