"""Our own forward pass for encoders that are built like BERT, which is faster than that of transformers.

The subwords of a batch are packed into one matrix [subwords, dim], without padding. The windows come sorted by
length, and attention is computed for those of one length together. So nothing is masked, and the result for a window
does not depend on its batch. Nothing is computed above the last states or attention weights that are wanted.
"""

from collections.abc import Collection, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from ..torch_runtime import TorchSettings
from .attention import WordAttention
from .dense import Int8Dense, RowScaledInt8Dense, make_dense


class PackedEncoder:
    """It runs BERT or RoBERTa, and takes over the weights of transformers' `model`."""

    def __init__(
        self, model: Any, layers: Collection[int], attention_layers: Collection[int], settings: TorchSettings
    ) -> None:
        self._embeddings = model.embeddings
        self._wanted = layers
        self._attention_layers = attention_layers
        needed = model.encoder.layer[: max((*layers, *attention_layers))]
        self._layers = [
            _Layer(
                layer, model.config.num_attention_heads, settings, only_attention=number == len(needed) > max(layers)
            )
            for number, layer in enumerate(needed, 1)
        ]

    def __call__(self, groups: Sequence[Tensor], attention: WordAttention | None = None) -> Tensor:
        """Return the sum [subwords, dim] of the wanted layers' states. Each group has the ids [windows, length]."""
        states = torch.cat([self._embeddings(input_ids=ids).flatten(0, 1) for ids in groups])
        # oneDNN generates and keeps code for each number of rows. Rounding up to five binary digits leaves few numbers.
        rows = len(states)
        states = functional.pad(states, (0, 0, 0, -rows % (1 << max(rows.bit_length() - 5, 0))))
        total = states.clone() if 0 in self._wanted else torch.zeros_like(states)
        shapes = [ids.shape for ids in groups]
        for number, layer in enumerate(self._layers, 1):
            states = layer(states, shapes, attention if number in self._attention_layers else None)
            if number in self._wanted:
                total += states
        return total[:rows]


class _Layer:
    """One transformer layer. Its softmax, residual sums and normalizations are in float32 under any precision.

    With `only_attention`, nothing reads the layer's output, so it stops after the attention weights.
    """

    def __init__(self, layer: Any, attention_heads: int, settings: TorchSettings, only_attention: bool) -> None:
        self._attention_heads = attention_heads
        self._only_attention = only_attention
        # Beside int8, the rounding of bfloat16 in the attention's own multiplications does not matter.
        self._attention_dtype = settings.matmul_dtype if settings.int8 else torch.float32
        attention = layer.attention.self
        projections = [attention.query, attention.key]
        if not only_attention:
            projections.append(attention.value)
            self._attention_output = make_dense([layer.attention.output.dense], settings, RowScaledInt8Dense)
            self._first_norm = layer.attention.output.LayerNorm
            self._expand = make_dense([layer.intermediate.dense], settings, Int8Dense, gelu=True)
            self._contract = make_dense([layer.output.dense], settings, RowScaledInt8Dense)
            self._second_norm = layer.output.LayerNorm
        self._project = make_dense(projections, settings, Int8Dense)

    def __call__(self, states: Tensor, shapes: Sequence[torch.Size], attention: WordAttention | None) -> Tensor:
        """Map the states [rows, dim] to the next ones. `shapes` has the [windows, length] of each group of rows."""
        projected = self._project(states)
        attended = torch.zeros_like(states, dtype=projected.dtype)
        head_dim = states.shape[1] // self._attention_heads
        end = 0
        for group, shape in enumerate(shapes):
            rows = slice(end, end + shape.numel())
            end = rows.stop
            # Queries, keys and values are each [windows, attention_heads, length, head_dim].
            by_head = projected[rows].view(*shape, -1, self._attention_heads, head_dim).permute(2, 0, 3, 1, 4)
            if attention:
                queries, keys, *values = by_head.contiguous().to(self._attention_dtype)
                weights = (queries @ keys.mT).float().mul_(head_dim**-0.5).softmax(-1)
                attention.add(group, weights)
                if self._only_attention:
                    continue
                mixed = weights.to(self._attention_dtype) @ values[0]
            else:
                mixed = functional.scaled_dot_product_attention(*by_head.float())
            attended[rows].view(*shape, -1, head_dim).copy_(mixed.transpose(1, 2))
        if self._only_attention:
            return states
        states = self._first_norm(self._attention_output(attended).float().add_(states))
        result: Tensor = self._second_norm(self._contract(self._expand(states)).float().add_(states))
        return result
