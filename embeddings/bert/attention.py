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

    def __init__(self, windows: Sequence[Window], device: torch.device) -> None:
        groups = itertools.groupby(windows, lambda window: len(window.ids))
        self._members = [_membership(list(group)).to(device) for _, group in groups]
        self._shares = [members / members.sum(-1, keepdim=True).clamp(min=1) for members in self._members]
        self._strongest: list[list[tuple[Tensor, Tensor]]] = [[] for _ in self._members]

    def add(self, group: int, weights: Tensor) -> None:
        """Take a layer's weights [windows, attention_heads, subwords, subwords] for one group of equal length.

        A word gives the mean of its subwords' attention, and receives the sum.
        """
        given = self._shares[group][:, None] @ weights  # [windows, attention_heads, words, subwords]
        between = (given.flatten(1, 2) @ self._members[group].mT).unflatten(1, given.shape[1:3])
        between.diagonal(dim1=2, dim2=3).copy_(given[..., 0])  # A word's own place has its weight for the start token.
        self._strongest[group].append(between.topk(TARGETS))

    def rows(self) -> list[Floats]:
        """Return [words, columns] for each window. Padding may follow the rows of its words."""
        rows: list[Floats] = []
        for layers in self._strongest:
            # Both are [windows, attention heads of all layers, words, TARGETS].
            weights, targets = (torch.cat(part, dim=1) for part in zip(*layers, strict=True))
            offsets = targets - torch.arange(targets.shape[2], device=targets.device)[:, None]
            rows.extend(torch.cat([weights, offsets * (weights > 0)], dim=-1).transpose(1, 2).flatten(2).cpu().numpy())
        return rows


def _membership(windows: Sequence[Window]) -> Tensor:
    """Return [windows, words, subwords], which is 1 where a subword belongs to a word and 0 elsewhere."""
    words = max(TARGETS, *(len(window.bounds) - 1 for window in windows))
    bounds = np.array([window.bounds + window.bounds[-1:] * (1 + words - len(window.bounds)) for window in windows])
    past = np.arange(len(windows[0].ids)) >= bounds[:, :, None]
    return torch.from_numpy(past[:, :-1] & ~past[:, 1:]).float()
