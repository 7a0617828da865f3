"""LSTM and GRU loops over packed rows, with the backward pass written out.

Automatic differentiation would add a whole weight gradient at every time step. Here the loop carries only
the state's gradient, and each weight gradient is one product after it. Gates are in Keras's order.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any, Protocol

import tensorflow as tf

from udpipe_future.network.packing import Tensor, starts_of
from udpipe_future.network.products import Products

Tensors = Sequence[Tensor]
Kernels = Sequence[Callable[[Tensor], Tensor]]  # Each multiplies rows by its part of the recurrent kernel.
Step = Callable[[Tensor, Tensors], tuple[Tensors, Tensors]]


def _before_sigmoid(output: Tensor, gradient: Tensor) -> Tensor:
    return tf.raw_ops.SigmoidGrad(y=output, dy=gradient)


def _before_tanh(output: Tensor, gradient: Tensor) -> Tensor:
    return tf.raw_ops.TanhGrad(y=output, dy=gradient)


class Cell(Protocol):
    gates_per_product: tuple[int, ...]  # How a step's products divide the recurrent kernel.
    states: int  # The first is the output.
    saved: int  # Values kept for the way back. The first ones are the left operands of the products.

    def forward(self, inputs: Tensors, state: Tensors, kernels: Kernels) -> tuple[Tensors, Tensors]:
        """The new state, and the saved values."""

    def backward(self, d_state: Tensors, saved: Tensors, transposed: Kernels) -> tuple[Tensors, Tensors]:
        """The gradients of the previous state, and of `inputs`."""


class LSTMCell:
    gates_per_product: tuple[int, ...] = (4,)
    states, saved = 2, 7

    def forward(self, inputs: Tensors, state: Tensors, kernels: Kernels) -> tuple[Tensors, Tensors]:
        h, c = state
        i, f, g, o = tf.split(inputs[0] + kernels[0](h), 4, axis=1)
        i, f, g, o = tf.sigmoid(i), tf.sigmoid(f), tf.tanh(g), tf.sigmoid(o)
        new_c = f * c + i * g
        squashed = tf.tanh(new_c)
        return [o * squashed, new_c], [h, c, i, f, g, o, squashed]

    def backward(self, d_state: Tensors, saved: Tensors, transposed: Kernels) -> tuple[Tensors, Tensors]:
        (d_h, d_c), (_, c, i, f, g, o, squashed) = d_state, saved
        d_c += _before_tanh(squashed, d_h * o)
        d_i, d_f = _before_sigmoid(i, d_c * g), _before_sigmoid(f, d_c * c)
        d_gates = tf.concat([d_i, d_f, _before_tanh(g, d_c * i), _before_sigmoid(o, d_h * squashed)], axis=1)
        return [transposed[0](d_gates), d_c * f], [d_gates]


class GRUCell:
    """The reset gate scales the state before the candidate's product (`reset_after=False`)."""

    gates_per_product: tuple[int, ...] = (2, 1)
    states, saved = 1, 5

    def forward(self, inputs: Tensors, state: Tensors, kernels: Kernels) -> tuple[Tensors, Tensors]:
        [h] = state
        update, reset = tf.split(tf.sigmoid(inputs[0] + kernels[0](h)), 2, axis=1)
        reset_h = reset * h
        candidate = tf.tanh(inputs[1] + kernels[1](reset_h))
        return [candidate + update * (h - candidate)], [h, reset_h, update, reset, candidate]

    def backward(self, d_state: Tensors, saved: Tensors, transposed: Kernels) -> tuple[Tensors, Tensors]:
        [d_h], (h, _, update, reset, candidate) = d_state, saved
        d_kept = d_h * update
        d_candidate = _before_tanh(candidate, d_h - d_kept)
        d_reset_h = transposed[1](d_candidate)
        d_update, d_reset = (
            _before_sigmoid(update, d_h * (h - candidate)),
            _before_sigmoid(reset, d_reset_h * h),
        )
        d_gates = tf.concat([d_update, d_reset], axis=1)
        return [d_kept + d_reset_h * reset + transposed[0](d_gates)], [d_gates, d_candidate]


CELLS: dict[str, Cell] = {"LSTM": LSTMCell(), "GRU": GRUCell()}


def scan(cell: str, inputs: Tensor, recurrent_kernel: Any, running: Tensor, products: Products) -> Tensor:
    """Outputs [rows, units] from projected inputs [rows, gates × units], both in the order of a `Packing`."""
    loops = _loops(cell, recurrent_kernel.shape[0], products)

    def forward(inputs: Tensor, kernel: Tensor) -> tuple[Tensor, Tensors]:
        with products.preparing():
            parts = [products.laid_out(part) for part in loops.per_product(kernel)]
        outputs, history = loops.forward(inputs, parts, running)
        return outputs, history

    @tf.custom_gradient
    def learning(inputs: Tensor, kernel: Tensor) -> tuple[Tensor, object]:
        # Hidden from the tape, which would otherwise prepare its own backward pass.
        outputs, history = forward(tf.stop_gradient(inputs), tf.stop_gradient(kernel))
        return outputs, lambda d_outputs: loops.backward(d_outputs, kernel, running, history)

    kernel = products.kernel(recurrent_kernel)
    return forward(inputs, kernel)[0] if products.fixed_weights else learning(inputs, kernel)


class _Loops:
    """Traced once for all layers of a size, which saves seconds at every start."""

    def __init__(self, cell: str, units: int, products: Products) -> None:
        self.cell, self.units, self.products = CELLS[cell], units, products
        self.widths = [gates * units for gates in self.cell.gates_per_product]
        self.saved = 0 if products.fixed_weights else self.cell.saved
        inputs, outputs = tf.TensorSpec([None, sum(self.widths)]), tf.TensorSpec([None, units])
        kernel, running = tf.TensorSpec([units, sum(self.widths)], products.dtype), tf.TensorSpec([None], tf.int32)
        parts = [tf.TensorSpec([None, None], products.dtype)] * len(self.widths)
        history = [tf.TensorSpec([], tf.variant)] * self.saved
        self.forward = tf.function(self._forward, [inputs, parts, running], autograph=False)
        self.backward = tf.function(self._backward, [outputs, kernel, running, history], autograph=False)

    def _forward(self, inputs: Tensor, parts: Tensors, running: Tensor) -> tuple[Tensor, Tensors]:
        kernels, starts = self._multipliers(parts), starts_of(running)

        def step(t: Tensor, state: Tensors) -> tuple[Tensors, Tensors]:
            start, count = starts[t], running[t]
            now = self.per_product(inputs[start : start + count])
            state, saved = self.cell.forward(now, [part[:count] for part in state], kernels)
            return state, [state[0], *saved[: self.saved]]

        outputs, *history = self._loop(step, running, [self.units] * (1 + self.saved), reverse=False)
        return _joined(outputs, self.units), history

    def _backward(self, d_outputs: Tensor, kernel: Tensor, running: Tensor, history: Tensors) -> Tensors:
        transposed = self._multipliers([self.products.laid_out(part, True) for part in self.per_product(kernel)])
        starts = starts_of(running)

        def step(t: Tensor, d_state: Tensors) -> tuple[Tensors, Tensors]:
            start, count = starts[t], running[t]
            ending = tf.zeros([count - tf.shape(d_state[0])[0], self.units])
            d_state = [tf.concat([part, ending], axis=0) for part in d_state]
            d_state[0] += d_outputs[start : start + count]
            return self.cell.backward(d_state, [_item(items, t, self.units) for items in history], transposed)

        d_inputs = list(map(_joined, self._loop(step, running, self.widths, reverse=True), self.widths))
        d_kernels = [
            self.products.kernel_gradient(_joined(operands, self.units), gradients)
            for operands, gradients in zip(history, d_inputs, strict=False)
        ]
        return tf.concat(d_inputs, axis=1), tf.concat(d_kernels, axis=1)

    def _loop(self, step: Step, running: Tensor, widths: Sequence[int], reverse: bool) -> Tensors:
        """Carry a state through all time steps, and keep what each step gives out in tensor lists."""
        steps = tf.size(running)

        def body(done: Tensor, state: Tensors, lists: Tensors) -> tuple[Tensor, Tensors, Tensors]:
            t = steps - 1 - done if reverse else done
            state, values = step(t, state)
            return (
                done + 1,
                state,
                [_with_item(items, t, value) for items, value in zip(lists, values, strict=True)],
            )

        state = [tf.zeros([running[-1 if reverse else 0], self.units])] * self.cell.states
        lists = [_new_list(steps, width) for width in widths]
        shape = tf.TensorShape
        invariants = (shape([]), [shape([None, self.units])] * len(state), [shape([])] * len(lists))
        loop = tf.while_loop(lambda done, *_: done < steps, body, (0, state, lists), invariants, 1)
        return list(loop[2])

    def _multipliers(self, parts: Tensors) -> Kernels:
        return [functools.partial(self.products.multiply, laid_out=part) for part in parts]

    def per_product(self, tensor: Tensor) -> Tensors:
        return tf.split(tensor, self.widths, axis=1) if len(self.widths) > 1 else [tensor]


_loops = functools.cache(_Loops)


# The operations under `tf.TensorArray`, which itself cannot be handed from one traced function to another.


def _new_list(size: Tensor, width: int) -> Tensor:
    return tf.raw_ops.TensorListReserve(element_shape=[-1, width], num_elements=size, element_dtype=tf.float32)


def _with_item(items: Tensor, index: Tensor, item: Tensor) -> Tensor:
    return tf.raw_ops.TensorListSetItem(input_handle=items, index=index, item=item)


def _item(items: Tensor, index: Tensor, width: int) -> Tensor:
    shape = [-1, width]
    return tf.raw_ops.TensorListGetItem(input_handle=items, index=index, element_shape=shape, element_dtype=tf.float32)


def _joined(items: Tensor, width: int) -> Tensor:
    rows, _ = tf.raw_ops.TensorListConcat(input_handle=items, element_dtype=tf.float32, element_shape=[None, width])
    return tf.ensure_shape(rows, [None, width])
