"""Running a transformer without padding, and no higher than its last wanted layer.

Sequences come sorted by length, and those of one length are attended to together. So nothing is masked,
and a sequence's result does not depend on its batch.
"""

import contextlib
import itertools
from collections.abc import Callable, Collection, Sequence
from typing import Any, Protocol

import torch
from torch import Tensor
from torch.nn import functional

from udpipe_future.support.errors import InputError

from ..torch_runtime import Placement
from .products import Int8Linear, Linear
from .subwords import Ids

Watcher = Callable[[Sequence[Tensor]], None]  # Of a layer's attention weights, for each length of sequence.


class Encoder(Protocol):
    def __call__(self, sequences: Sequence[Ids], watcher: Watcher | None = None) -> Tensor:
        """The sum of the wanted layers' states, [subwords, dim]. Layer 0 is the embeddings."""
        ...


def make_encoder(model: Any, layers: Collection[int], placement: Placement, watched: Collection[int] = ()) -> Encoder:
    config = model.config
    is_plain_bert = (
        config.model_type in ("bert", "roberta", "xlm-roberta", "camembert")
        and config.hidden_act == "gelu"
        and getattr(config, "position_embedding_type", "absolute") == "absolute"
        and not getattr(config, "is_decoder", False)
    )
    if is_plain_bert:
        return PackedEncoder(model.to(placement.device), layers, watched, placement)
    if placement.int8 or watched:
        option = "@attention" if watched else "--precision int8"
        raise InputError(f"{option} is for encoders built like BERT, not for {config.model_type}")
    return GeneralEncoder(model.to(placement.device), layers, placement)


def _by_length(sequences: Sequence[Ids], device: torch.device) -> list[Tensor]:
    return [torch.tensor(list(group), device=device) for _, group in itertools.groupby(sequences, len)]


class PackedEncoder:
    """BERT's and RoBERTa's layers on all subwords of a batch at once, [subwords, dim]."""

    def __init__(self, model: Any, layers: Collection[int], watched: Collection[int], placement: Placement) -> None:
        self._embeddings, self._wanted, self._watched = model.embeddings, layers, watched
        self._device = placement.device
        heads = model.config.num_attention_heads
        self._layers = [_Layer(layer, heads, placement) for layer in model.encoder.layer[: max((*layers, *watched))]]

    def __call__(self, sequences: Sequence[Ids], watcher: Watcher | None = None) -> Tensor:
        groups = _by_length(sequences, self._device)
        states = torch.cat([self._embeddings(input_ids=ids).flatten(0, 1) for ids in groups])
        # oneDNN makes and keeps code for each number of rows, so only a few numbers are used.
        rows = len(states)
        states = functional.pad(states, (0, 0, 0, -rows % (1 << max(rows.bit_length() - 5, 0))))
        total = states.clone() if 0 in self._wanted else torch.zeros_like(states)
        for number, layer in enumerate(self._layers, 1):
            states = layer(states, [ids.shape for ids in groups], watcher if number in self._watched else None)
            if number in self._wanted:
                total += states
        return total[:rows]


class _Layer:
    """Attention, residual sums and normalization stay in float32, whatever the precision of the products."""

    def __init__(self, layer: Any, heads: int, placement: Placement) -> None:
        attention = layer.attention.self
        self._heads = heads
        after_norm = Int8Linear if placement.int8 else Linear  # The other two lose too much in int8.
        self._query_key_value = after_norm([attention.query, attention.key, attention.value], placement)
        self._mix, self._first_norm = (
            Linear([layer.attention.output.dense], placement),
            layer.attention.output.LayerNorm,
        )
        self._expand = after_norm([layer.intermediate.dense], placement, gelu=True)
        self._contract, self._second_norm = Linear([layer.output.dense], placement), layer.output.LayerNorm

    def __call__(self, states: Tensor, shapes: Sequence[torch.Size], watcher: Watcher | None) -> Tensor:
        sizes = [shape.numel() for shape in shapes]
        *groups, spare = torch.split(self._query_key_value(states).float(), [*sizes, len(states) - sum(sizes)])
        triples = [
            group.view(*shape, 3, self._heads, -1).permute(2, 0, 3, 1, 4)
            for group, shape in zip(groups, shapes, strict=True)
        ]
        if watcher:
            weights = [(queries @ keys.mT * keys.shape[-1] ** -0.5).softmax(-1) for queries, keys, _ in triples]
            watcher(weights)
            by_head = [own @ values for own, (_, _, values) in zip(weights, triples, strict=True)]
        else:
            by_head = [functional.scaled_dot_product_attention(*triple) for triple in triples]
        attended = [group.transpose(1, 2).reshape(-1, states.shape[1]) for group in by_head]
        states = self._first_norm(states + self._mix(torch.cat([*attended, spare[:, : states.shape[1]]])))
        result: Tensor = self._second_norm(states + self._contract(self._expand(states)))
        return result


class GeneralEncoder:
    """Any other architecture, through transformers' own code."""

    class _Done(Exception):
        pass

    def __init__(self, model: Any, layers: Collection[int], placement: Placement) -> None:
        self._model = model.get_encoder() if model.config.is_encoder_decoder else model
        self._wanted, self._placement = layers, placement
        self._states: list[Tensor] = []
        depth = model.config.num_hidden_layers
        stacks = [m for m in self._model.modules() if isinstance(m, torch.nn.ModuleList) and len(m) == depth]
        if stacks and max(layers) < depth:
            for layer in stacks[0][: max(layers) + 1]:
                layer.register_forward_pre_hook(self._collect, with_kwargs=True)

    def _collect(self, layer: Any, arguments: Any, keywords: Any) -> None:
        """A layer's input is the state after the one below."""
        self._states.append(arguments[0] if arguments else keywords["hidden_states"])
        if len(self._states) > max(self._wanted):
            raise self._Done

    def __call__(self, sequences: Sequence[Ids], watcher: Watcher | None = None) -> Tensor:
        device, products, *_ = self._placement
        totals = []
        for ids in _by_length(sequences, device):
            self._states = []
            with (
                contextlib.suppress(self._Done),
                torch.autocast(device.type, torch.bfloat16, products == torch.bfloat16),
            ):
                self._states = self._model(input_ids=ids, output_hidden_states=True).hidden_states
            totals.append(torch.stack([self._states[number].float() for number in self._wanted]).sum(0).flatten(0, 1))
        return torch.cat(totals)
