"""An encoder's dense layers, whose matrix multiplications take nearly all of its time.

On x86 processors we call the library oneDNN, with weights that are laid out for it once, as `torch.compile` does.
torch's public operations run at less than half that speed on AMD's processors. The operations that reach oneDNN are
private, so `make_dense` tries them first and falls back to the public ones.

`packed.py` builds BERT from these layers. Each row of an input is the vector of one subword, and each column is called
a channel. The int8 layers quantize: they replace each number by a small integer, its level. Neighbouring levels stand
for numbers that are one step apart.
"""

import functools
import logging
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from ..torch_runtime import TorchSettings

log = logging.getLogger(__name__)

TYPICAL_ROWS = 1024  # oneDNN lays the weights out for inputs of about this size.
# These are oneDNN's arguments for a layer with a GELU and without one: the name, the parameters and the approximation.
_ACTIVATIONS: dict[bool, tuple[str, list[float], str]] = {True: ("gelu", [], "none"), False: ("none", [], "")}


class Dense:
    """A dense layer with an optional GELU, computed by torch's public operations. `weight` is [outputs, inputs]."""

    def __init__(self, weight: Tensor, bias: Tensor, dtype: torch.dtype, gelu: bool) -> None:
        self._weight = weight.to(dtype)
        self._bias = bias.to(dtype)
        self._gelu = gelu

    def __call__(self, rows: Tensor) -> Tensor:
        """Map [rows, inputs] to [rows, outputs]."""
        outputs = functional.linear(rows.to(self._bias.dtype), self._weight, self._bias)
        return functional.gelu(outputs) if self._gelu else outputs


class OneDnnDense(Dense):
    """The same layer, computed by oneDNN."""

    def __init__(self, weight: Tensor, bias: Tensor, dtype: torch.dtype, gelu: bool) -> None:
        super().__init__(weight, bias, dtype, gelu)
        self._weight = torch.ops.mkldnn._reorder_linear_weight(self._weight, TYPICAL_ROWS)

    def __call__(self, rows: Tensor) -> Tensor:
        """Map [rows, inputs] to [rows, outputs]."""
        rows = rows.to(self._bias.dtype)
        outputs: Tensor = torch.ops.mkldnn._linear_pointwise(rows, self._weight, self._bias, *_ACTIVATIONS[self._gelu])
        return outputs


class Int8Dense(Dense):
    """The layer in 8-bit integers, for inputs from a layer normalization, whose channels keep to steady ranges.

    The first call measures those ranges. They then stay fixed, so no row depends on its batch. As in SmoothQuant
    (Xiao et al. 2023), the weights take over a part of the differences between the ranges.
    """

    HEADROOM = 1.3  # Later inputs may exceed the measured ranges by this factor before they are clipped.
    SMOOTHING = 0.75  # This is SmoothQuant's alpha: the higher it is, the more the weights take over.

    def __init__(self, weight: Tensor, bias: Tensor, dtype: torch.dtype, gelu: bool) -> None:
        super().__init__(weight, bias, torch.float32, gelu)
        self._output_dtype = dtype

    def __call__(self, rows: Tensor) -> Tensor:
        """Map [rows, inputs] to [rows, outputs]."""
        if self._weight.is_floating_point():  # The weights are not rounded yet, so this is the first call.
            self._calibrate(rows)
        levels = torch.addcmul(self._offset, rows, self._levels_per_unit).clamp_(0, 255)
        return self._multiply(levels, 128, self._bias, self._output_dtype)

    def _calibrate(self, rows: Tensor) -> None:
        """Fix the step between the levels of each input channel, and round the weights to match."""
        low, high = rows.aminmax(dim=0)
        centre = (high + low) / 2
        radius = ((high - low) / 2 * self.HEADROOM).clamp(min=1e-6)
        smoothing = self._smoothing(radius)
        # The level 128 stands for the centre of a channel's range, and 127 levels lie on each side of it.
        step = smoothing * (radius / smoothing).max() / 127
        self._levels_per_unit = 1 / step
        self._offset = 128.5 - centre / step  # The half turns the truncation to integers into rounding.
        self._bias = self._bias + self._weight @ centre  # This makes up for subtracting the centres from the inputs.
        self._round_weights(self._weight * step)

    def _smoothing(self, radius: Tensor) -> Tensor:
        """Return the factor by which each input channel is divided, and its weights are multiplied."""
        return radius**self.SMOOTHING / self._weight.abs().amax(0).clamp(min=1e-6) ** (1 - self.SMOOTHING)

    def _round_weights(self, weight: Tensor) -> None:
        """Keep the weights as integers from -127 to 127, with one scale for each output."""
        self._scales = weight.abs().amax(1).clamp(min=1e-12) / 127
        levels = (weight / self._scales[:, None]).round()
        self._weight_sums = levels.sum(1) * self._scales
        self._weight = torch.ops.onednn.qlinear_prepack(levels.to(torch.int8), [TYPICAL_ROWS, weight.shape[1]])

    def _multiply(self, levels: Tensor, zero: int, bias: Tensor | None, dtype: torch.dtype) -> Tensor:
        """Truncate the levels, which lie between 0 and 255, to integers, and multiply them by the weights."""
        # oneDNN is fast only on unsigned inputs, and torch converts to those faster by way of int16.
        inputs = (levels.to(torch.int16).to(torch.uint8), 1.0, zero)
        # Each tensor is followed by its scale, and by the level that stands for zero.
        weights = (self._weight, self._scales, torch.zeros_like(self._scales, dtype=torch.long))
        outputs: Tensor = torch.ops.onednn.qlinear_pointwise(
            *inputs, *weights, bias, 1.0, 0, dtype, *_ACTIVATIONS[self._gelu]
        )
        return outputs


class RowScaledInt8Dense(Int8Dense):
    """The layer in 8-bit integers, for inputs whose range differs from row to row. It cannot have a GELU.

    Each row gets its own step between the levels, so here too no row depends on its batch.
    """

    SMOOTHING = 0.5

    def __call__(self, rows: Tensor) -> Tensor:
        """Map [rows, inputs] to [rows, outputs]. It may overwrite its input."""
        rows = rows.float()
        if self._weight.is_floating_point():  # The weights are not rounded yet, so this is the first call.
            self._calibrate(rows)
        rows *= self._inverse_smoothing
        low = rows.amin(1, keepdim=True)
        # There are 255 steps, and one of them is kept free for rounding the lowest level down.
        step = (rows.amax(1, keepdim=True) - low).clamp(min=1e-9) / 254
        lowest_level = (low / step).floor()  # It is a whole number, so that the many zeros after a GELU stay exact.
        levels = rows.mul_(1 / step).add_(0.5 - lowest_level)
        outputs = self._multiply(levels, 0, None, torch.float32)
        # Add back what the lowest level contributes, and convert from levels to the original scale.
        return outputs.addcmul_(lowest_level, self._weight_sums).mul_(step).add_(self._bias)

    def _calibrate(self, rows: Tensor) -> None:
        """Shrink the channels with the widest ranges, which would otherwise decide the step of every row."""
        radius = rows.abs().amax(0).clamp(min=1e-6)
        smoothing = self._smoothing(radius.clamp(min=radius.median()))
        self._inverse_smoothing = 1 / smoothing
        self._round_weights(self._weight * smoothing)


def make_dense(modules: Sequence[Any], settings: TorchSettings, int8_kind: type[Dense], gelu: bool = False) -> Dense:
    """Turn torch's linear modules into one layer with their outputs side by side, of the fastest kind that works."""
    weight = torch.cat([module.weight for module in modules])
    for module in modules:
        del module.weight  # Otherwise the encoder would be in memory twice.
    kinds: list[Any] = []
    if settings.device.type == "cpu" and torch.backends.cpu.get_cpu_capability().startswith("AVX"):
        kinds = [int8_kind, OneDnnDense] if settings.int8 else [OneDnnDense]
    kind: type[Dense] = next((kind for kind in kinds if _works(kind, settings.matmul_dtype)), Dense)
    return kind(weight, torch.cat([module.bias for module in modules]), settings.matmul_dtype, gelu)


@functools.cache
def _works(kind: type[Dense], dtype: torch.dtype) -> bool:
    """Try a kind of layer on a tiny input, since any release of torch may change its private operations."""
    try:
        kind(torch.eye(8), torch.zeros(8), dtype, True)(torch.eye(8))
    except (AttributeError, RuntimeError, TypeError):
        log.warning("torch %s cannot run our %s, so the encoder is slower.", torch.__version__, kind.__name__)
        return False
    return True
