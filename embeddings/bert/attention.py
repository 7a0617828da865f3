"""From the attention between subwords to that between words, as `features.contextual.attention` lays it out."""

import itertools
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from udpipe_future.features.arrays import Floats
from udpipe_future.features.contextual.attention import TARGETS

from .subwords import Window


class WordAttention:
    """Collects it for one batch. Each layer is cut down as it comes, since all of them could take gigabytes."""

    def __init__(self, windows: Sequence[Window]) -> None:
        self._members = [_membership(list(group)) for _, group in itertools.groupby(windows, lambda w: len(w.ids))]
        self._layers: list[list[Tensor]] = []

    def add(self, groups: Sequence[Tensor]) -> None:
        """A layer's weights, [windows, heads, subwords, subwords] for each length of window."""
        self._layers.append([_strongest(*pair) for pair in zip(groups, self._members, strict=True)])

    def rows(self) -> list[Floats]:
        """For each window, [at least its words, columns]."""
        groups = (torch.cat(layers, dim=2).flatten(2).cpu().numpy() for layers in zip(*self._layers, strict=True))
        return [rows for group in groups for rows in group]


def _membership(windows: Sequence[Window]) -> Tensor:
    """[windows, 1, words, subwords]: 1 where a subword is a word's."""
    words = max(TARGETS, *(len(window.bounds) - 1 for window in windows))
    bounds = np.array([window.bounds + window.bounds[-1:] * (1 + words - len(window.bounds)) for window in windows])
    past = np.arange(len(windows[0].ids)) >= bounds[:, None, :, None]
    return torch.from_numpy(past[:, :, :-1] & ~past[:, :, 1:]).float()


def _strongest(weights: Tensor, members: Tensor) -> Tensor:
    """[windows, words, heads, columns]. A word gives the mean of its subwords' attention, and receives the sum."""
    members = members.to(weights.device)
    given = members / members.sum(-1, keepdim=True).clamp(min=1) @ weights
    between = given @ members.mT
    between.diagonal(dim1=2, dim2=3).copy_(given[..., 0])
    values, targets = between.topk(TARGETS)
    offsets = targets - torch.arange(between.shape[2], device=weights.device)[:, None]
    return torch.cat([values, offsets * (values > 0)], dim=-1).transpose(1, 2)
