"""An encoder's dense layers, where nearly all its time goes."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from ..torch_runtime import Placement

TYPICAL_ROWS = 1024


class Linear:
    """On x86 it calls oneDNN with weights laid out once, as `torch.compile` does but without a compiler.

    torch's default matrix library runs at less than half that speed on AMD's processors.
    """

    def __init__(self, parts: Sequence[Any], placement: Placement, gelu: bool = False) -> None:
        self._weight, self._bias = (tensor.to(placement.products) for tensor in _taken_from(parts))
        self._gelu = gelu
        if placement.device.type == "cpu" and _has_onednn(placement.products):
            self._weight = torch.ops.mkldnn._reorder_linear_weight(self._weight, TYPICAL_ROWS)

    def __call__(self, rows: Tensor) -> Tensor:
        rows = rows.to(self._bias.dtype)
        if self._weight.is_mkldnn:
            fused: Tensor = torch.ops.mkldnn._linear_pointwise(rows, self._weight, self._bias, *_activation(self._gelu))
            return fused
        outputs = functional.linear(rows, self._weight, self._bias)
        return functional.gelu(outputs) if self._gelu else outputs


class Int8Linear:
    """For inputs that come from a layer normalization, whose channels keep to steady ranges.

    The first call measures those ranges, and they then stay fixed, so no row depends on its batch. As in
    SmoothQuant (Xiao et al. 2023), the weights take over part of the differences between the ranges.
    """

    HEADROOM, SMOOTHING = 1.3, 0.75

    def __init__(self, parts: Sequence[Any], placement: Placement, gelu: bool = False) -> None:
        self._weight, self._bias = _taken_from(parts)
        self._gelu, self._products = gelu, placement.products

    def __call__(self, rows: Tensor) -> Tensor:
        if self._weight.is_floating_point():
            self._quantize(*rows.aminmax(dim=0))
        levels = torch.addcmul(self._offset, rows, self._levels_per_unit).clamp_(0, 255).to(torch.uint8)
        outputs: Tensor = torch.ops.onednn.qlinear_pointwise(
            levels, 1.0, 128, self._weight, self._scales, self._zero_points, self._bias, 1.0, 0, self._products,
            *_activation(self._gelu),
        )  # fmt: skip
        return outputs

    def _quantize(self, low: Tensor, high: Tensor) -> None:
        centre, reach = (high + low) / 2, ((high - low) / 2 * self.HEADROOM).clamp(min=1e-6)
        share = reach**self.SMOOTHING / self._weight.abs().amax(0).clamp(min=1e-6) ** (1 - self.SMOOTHING)
        step = share * (reach / share).max() / 127
        self._levels_per_unit, self._offset = 1 / step, 128.5 - centre / step  # The half makes truncation round.
        self._bias = self._bias + self._weight @ centre
        scaled = self._weight * step
        self._scales = scaled.abs().amax(1).clamp(min=1e-12) / 127
        self._zero_points = torch.zeros(len(scaled), dtype=torch.long)
        levels = (scaled / self._scales[:, None]).round().to(torch.int8)
        self._weight = torch.ops.onednn.qlinear_prepack(levels, [TYPICAL_ROWS, len(step)])


def _taken_from(parts: Sequence[Any]) -> tuple[Tensor, Tensor]:
    """The joined weights and biases."""
    weight = torch.cat([part.weight for part in parts])
    for part in parts:
        del part.weight  # Or the encoder would be in memory twice.
    return weight, torch.cat([part.bias for part in parts])


def _activation(gelu: bool) -> tuple[str, list[float], str]:
    return ("gelu", [], "none") if gelu else ("none", [], "")


def _has_onednn(products: torch.dtype) -> bool:
    if not (torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability().startswith("AVX")):
        return False
    return products == torch.float32 or bool(torch.ops.mkldnn._is_mkldnn_bf16_supported())
