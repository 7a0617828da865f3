"""Our own forward pass for encoders that are built like BERT, which is faster than that of transformers.

The subwords of a batch are packed into one matrix [subwords, dim], without padding. The windows come sorted by
length, and attention is computed for those of one length together. So nothing is masked, and the result for a window
does not depend on its batch. Layers above the last wanted one are not run.
"""

from collections.abc import Collection, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from ..torch_runtime import TorchSettings
from .attention import WordAttention
from .dense import make_dense


class PackedEncoder:
    """It runs BERT or RoBERTa, and takes over the weights of transformers' `model`."""

    def __init__(
        self, model: Any, layers: Collection[int], attention_layers: Collection[int], settings: TorchSettings
    ) -> None:
        self._embeddings = model.embeddings
        self._wanted = layers
        self._attention_layers = attention_layers
        needed = model.encoder.layer[: max((*layers, *attention_layers))]
        self._layers = [_Layer(layer, model.config.num_attention_heads, settings) for layer in needed]

    def __call__(self, groups: Sequence[Tensor], attention: WordAttention | None = None) -> Tensor:
        """Return the sum [subwords, dim] of the wanted layers' states. Each group has the ids [windows, length]."""
        states = torch.cat([self._embeddings(input_ids=ids).flatten(0, 1) for ids in groups])
        # oneDNN generates and keeps code for each number of rows. Rounding up to five binary digits leaves few numbers.
        rows = len(states)
        states = functional.pad(states, (0, 0, 0, -rows % (1 << max(rows.bit_length() - 5, 0))))
        total = states.clone() if 0 in self._wanted else torch.zeros_like(states)
        for number, layer in enumerate(self._layers, 1):
            states = layer(
                states, [ids.shape for ids in groups], attention if number in self._attention_layers else None
            )
            if number in self._wanted:
                total += states
        return total[:rows]


class _Layer:
    """One transformer layer. Attention, residual sums and normalization are in float32 under any precision."""

    def __init__(self, layer: Any, attention_heads: int, settings: TorchSettings) -> None:
        attention = layer.attention.self
        self._attention_heads = attention_heads
        # Only the two dense layers that follow a normalization use int8. The other two would lose too much.
        self._query_key_value = make_dense(
            [attention.query, attention.key, attention.value], settings, int8=settings.int8
        )
        self._attention_output = make_dense([layer.attention.output.dense], settings)
        self._first_norm = layer.attention.output.LayerNorm
        self._expand = make_dense([layer.intermediate.dense], settings, gelu=True, int8=settings.int8)
        self._contract = make_dense([layer.output.dense], settings)
        self._second_norm = layer.output.LayerNorm

    def __call__(self, states: Tensor, shapes: Sequence[torch.Size], attention: WordAttention | None) -> Tensor:
        """Map the states [rows, dim] to the next ones. `shapes` has the [windows, length] of each group of rows."""
        sizes = [shape.numel() for shape in shapes]
        *groups, spare = torch.split(self._query_key_value(states).float(), [*sizes, len(states) - sum(sizes)])
        # Each triple holds the queries, keys and values, as [3, windows, attention_heads, length, head_dim].
        triples = [
            group.view(*shape, 3, self._attention_heads, -1).permute(2, 0, 3, 1, 4)
            for group, shape in zip(groups, shapes, strict=True)
        ]
        if attention:
            weights = [(queries @ keys.mT * keys.shape[-1] ** -0.5).softmax(-1) for queries, keys, _ in triples]
            attention.add(weights)
            by_head = [own @ values for own, (_, _, values) in zip(weights, triples, strict=True)]
        else:
            by_head = [functional.scaled_dot_product_attention(*triple) for triple in triples]
        attended = [group.transpose(1, 2).reshape(-1, states.shape[1]) for group in by_head]
        states = self._first_norm(states + self._attention_output(torch.cat([*attended, spare[:, : states.shape[1]]])))
        result: Tensor = self._second_norm(states + self._contract(self._expand(states)))
        return result
