"""The loops of the LSTM and the GRU over time steps, with the backward pass written out. `layers.BiRNN` calls `scan`.

A batch has no padding. It is a tensor with a row for each word or character, and the rows are *packed*: the first rows
of all sequences come first, then the second rows, and so on (see `packing.pack`). A sequence is *running* at a time
step if it has not ended yet. The *projected* inputs are the rows times the layer's input kernel, plus its bias.

Automatic differentiation would add up a whole kernel's gradient at every time step. Here the loop carries only
the state's gradient, and the kernel's gradient is one matrix multiplication after the loop.

Gates are in Keras's order. A name such as `d_h` stands for the gradient of the loss with respect to `h`.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any, Protocol

import tensorflow as tf

from udpipe_future.network.gradients import custom_gradient
from udpipe_future.network.matmul import MatMul
from udpipe_future.network.packing import Tensor, starts_of

Tensors = Sequence[Tensor]
Kernels = Sequence[Callable[[Tensor], Tensor]]  # Each function multiplies rows by one block of the recurrent kernel.
Step = Callable[[Tensor, Tensors], tuple[Tensors, Tensors]]  # It maps a time and a state to a new state and outputs.


def _d_sigmoid(output: Tensor, d_output: Tensor) -> Tensor:
    """Return the gradient of a sigmoid's input."""
    return tf.raw_ops.SigmoidGrad(y=output, dy=d_output)


def _d_tanh(output: Tensor, d_output: Tensor) -> Tensor:
    """Return the gradient of a tanh's input."""
    return tf.raw_ops.TanhGrad(y=output, dy=d_output)


class Cell(Protocol):
    """One time step of a recurrent layer. Its states and saved values are [running sequences, units] each.

    The recurrent kernel's columns fall into *blocks*, and a step multiplies by each block once. An LSTM has one block.
    A GRU has two, because its candidate can be computed only after its reset gate. `inputs` has the layer's
    projected input for each block, [running sequences, the block's gates × units].
    """

    gates_per_block: tuple[int, ...]  # The candidate counts as a gate here.
    num_states: int  # The first state is the output.
    # `forward` saves this many values for `backward`. They start with the rows that it multiplied by each block.
    num_saved: int

    def forward(self, inputs: Tensors, state: Tensors, kernels: Kernels) -> tuple[Tensors, Tensors]:
        """Return the new state, and the values that `backward` needs."""

    def backward(self, d_state: Tensors, saved: Tensors, transposed: Kernels) -> tuple[Tensors, Tensors]:
        """Return the gradients of the previous state and of `inputs`."""


class LSTMCell:
    """The LSTM (Hochreiter and Schmidhuber 1997), with the output `h` and the memory `c`."""

    gates_per_block: tuple[int, ...] = (4,)
    num_states = 2
    num_saved = 7

    def forward(self, inputs: Tensors, state: Tensors, kernels: Kernels) -> tuple[Tensors, Tensors]:
        """Compute the input gate `i`, the forget gate `f`, the candidate `g`, the output gate `o` and the state."""
        h, c = state
        i, f, g, o = tf.split(inputs[0] + kernels[0](h), 4, axis=1)
        i, f, o = map(tf.sigmoid, (i, f, o))
        g = tf.tanh(g)
        new_c = f * c + i * g
        tanh_c = tf.tanh(new_c)
        return [o * tanh_c, new_c], [h, c, i, f, g, o, tanh_c]

    def backward(self, d_state: Tensors, saved: Tensors, transposed: Kernels) -> tuple[Tensors, Tensors]:
        """Return the gradients of the previous `h` and `c`, and of the four gates."""
        d_h, d_c = d_state
        _, c, i, f, g, o, tanh_c = saved
        d_c += _d_tanh(tanh_c, d_h * o)
        d_gates = tf.concat(
            [_d_sigmoid(i, d_c * g), _d_sigmoid(f, d_c * c), _d_tanh(g, d_c * i), _d_sigmoid(o, d_h * tanh_c)], axis=1
        )
        return [transposed[0](d_gates), d_c * f], [d_gates]


class GRUCell:
    """The GRU (Cho et al. 2014). As in UDPipe, the reset gate scales the state before it is multiplied."""

    gates_per_block: tuple[int, ...] = (2, 1)
    num_states = 1
    num_saved = 5

    def forward(self, inputs: Tensors, state: Tensors, kernels: Kernels) -> tuple[Tensors, Tensors]:
        """Compute the two gates with the first block, and the candidate with the second."""
        [h] = state
        update, reset = tf.split(tf.sigmoid(inputs[0] + kernels[0](h)), 2, axis=1)
        reset_h = reset * h
        candidate = tf.tanh(inputs[1] + kernels[1](reset_h))
        return [candidate + update * (h - candidate)], [h, reset_h, update, reset, candidate]

    def backward(self, d_state: Tensors, saved: Tensors, transposed: Kernels) -> tuple[Tensors, Tensors]:
        """Return the gradients of the previous `h`, and of the gates and the candidate."""
        [d_h] = d_state
        h, _, update, reset, candidate = saved
        d_kept = d_h * update
        d_candidate = _d_tanh(candidate, d_h - d_kept)
        d_reset_h = transposed[1](d_candidate)
        d_gates = tf.concat([_d_sigmoid(update, d_h * (h - candidate)), _d_sigmoid(reset, d_reset_h * h)], axis=1)
        return [d_kept + d_reset_h * reset + transposed[0](d_gates)], [d_gates, d_candidate]


CELLS: dict[str, Cell] = {"LSTM": LSTMCell(), "GRU": GRUCell()}


def split_into_blocks(cell: Cell, tensor: Tensor) -> Tensors:
    """Split the columns of a kernel, or of projected inputs, into the cell's blocks."""
    units = tensor.shape[1] // sum(cell.gates_per_block)
    widths = [gates * units for gates in cell.gates_per_block]
    return tf.split(tensor, widths, axis=1) if len(widths) > 1 else [tensor]


def scan(cell: str, inputs: Tensor, recurrent_kernel: Any, running: Tensor, matmul: MatMul) -> Tensor:
    """Run a cell over projected inputs [rows, gates × units], and return its outputs [rows, units].

    The rows are in the order that `packing.pack` gives, which also gives `running` [steps], the number of sequences
    that are running at each time step.
    """
    loops = _shared_loops(cell, recurrent_kernel.shape[0], matmul)

    def forward(inputs: Tensor, kernel: Tensor) -> tuple[Tensor, Tensors]:
        with matmul.precomputing():
            blocks = [matmul.lay_out(block) for block in split_into_blocks(loops.cell, kernel)]
        with tf.name_scope(cell):  # By this name, `export.py` knows which cell to write a loop for.
            outputs, history = loops.forward(inputs, blocks, running)
        return outputs, history

    @custom_gradient
    def with_gradient(inputs: Tensor, kernel: Tensor) -> tuple[Tensor, object]:
        # The gradient tape must not see the loop, or it would prepare a backward pass of its own.
        outputs, history = forward(tf.stop_gradient(inputs), tf.stop_gradient(kernel))
        return outputs, lambda d_outputs: loops.backward(d_outputs, kernel, running, history)

    kernel = matmul.read_kernel(recurrent_kernel)
    return forward(inputs, kernel)[0] if matmul.fixed_weights else with_gradient(inputs, kernel)


class _Loops:
    """The forward and the backward loop of one cell of one size, as functions that TensorFlow traces into graphs.

    The `history` has the values that the forward loop saves for the backward loop. In prediction it is empty.
    """

    def __init__(self, cell: str, units: int, matmul: MatMul) -> None:
        self.cell = CELLS[cell]
        self.units = units
        self.matmul = matmul
        self.widths = [gates * units for gates in self.cell.gates_per_block]
        self.num_saved = 0 if matmul.fixed_weights else self.cell.num_saved
        inputs = tf.TensorSpec([None, sum(self.widths)])
        outputs = tf.TensorSpec([None, units])
        kernel = tf.TensorSpec([units, sum(self.widths)], matmul.dtype)
        running = tf.TensorSpec([None], tf.int32)
        blocks = [tf.TensorSpec([None, None], matmul.dtype)] * len(self.widths)
        history = [tf.TensorSpec([], tf.variant)] * self.num_saved  # A list of tensors has the type `variant`.
        self.forward = tf.function(self._forward, [inputs, blocks, running], autograph=False)
        self.backward = tf.function(self._backward, [outputs, kernel, running, history], autograph=False)

    def _forward(self, inputs: Tensor, blocks: Tensors, running: Tensor) -> tuple[Tensor, Tensors]:
        """Return the outputs [rows, units], and for each of the cell's saved values a list with one item per step."""
        kernels = self._multipliers(blocks)
        starts = starts_of(running)

        def step(t: Tensor, state: Tensors) -> tuple[Tensors, Tensors]:
            start = starts[t]
            count = running[t]
            current = split_into_blocks(self.cell, inputs[start : start + count])
            state, saved = self.cell.forward(current, [part[:count] for part in state], kernels)
            return state, [state[0], *saved[: self.num_saved]]

        outputs, *history = self._loop(step, running, [self.units] * (1 + self.num_saved), reverse=False)
        return _concatenate_items(outputs, self.units), history

    def _backward(self, d_outputs: Tensor, kernel: Tensor, running: Tensor, history: Tensors) -> Tensors:
        """Return the gradients of the inputs [rows, gates × units] and of the kernel [units, gates × units]."""
        blocks = split_into_blocks(self.cell, kernel)
        transposed = self._multipliers([self.matmul.lay_out(block, transposed=True) for block in blocks])
        starts = starts_of(running)

        def step(t: Tensor, d_state: Tensors) -> tuple[Tensors, Tensors]:
            start = starts[t]
            count = running[t]
            # Sequences that end at this step get no gradient from later steps.
            ending = tf.zeros([count - tf.shape(d_state[0])[0], self.units])
            d_state = [tf.concat([part, ending], axis=0) for part in d_state]
            d_state[0] += d_outputs[start : start + count]
            return self.cell.backward(d_state, [_get_item(items, t, self.units) for items in history], transposed)

        d_inputs = list(map(_concatenate_items, self._loop(step, running, self.widths, reverse=True), self.widths))
        # The history starts with the rows that each block was multiplied by, and `zip` ignores the rest of it.
        d_blocks = [
            self.matmul.kernel_gradient(_concatenate_items(operands, self.units), gradients)
            for operands, gradients in zip(history, d_inputs, strict=False)
        ]
        return tf.concat(d_inputs, axis=1), tf.concat(d_blocks, axis=1)

    def _loop(self, step: Step, running: Tensor, widths: Sequence[int], reverse: bool) -> Tensors:
        """Carry a state through all time steps. Return a tensor list for each output of `step`, of these widths."""
        steps = tf.size(running)

        def body(done: Tensor, state: Tensors, lists: Tensors) -> tuple[Tensor, Tensors, Tensors]:
            t = steps - 1 - done if reverse else done
            state, values = step(t, state)
            return done + 1, state, [_set_item(items, t, value) for items, value in zip(lists, values, strict=True)]

        state = [tf.zeros([running[-1 if reverse else 0], self.units])] * self.cell.num_states
        lists = [_new_list(steps, width) for width in widths]
        scalar = tf.TensorShape([])
        shapes = (scalar, [tf.TensorShape([None, self.units])] * len(state), [scalar] * len(lists))
        *_, lists = tf.while_loop(lambda done, *_: done < steps, body, (0, state, lists), shapes, parallel_iterations=1)
        return list(lists)

    def _multipliers(self, blocks: Tensors) -> Kernels:
        return [functools.partial(self.matmul.multiply, kernel=block) for block in blocks]


_shared_loops = functools.cache(_Loops)  # Layers of one size share their traced loops, which saves seconds at start-up.


# The following functions work on TensorFlow's raw lists of tensors. The usual `tf.TensorArray` wraps such a list, but
# cannot be passed from one traced function to another, as the history must be.


def _new_list(size: Tensor, width: int) -> Tensor:
    return tf.raw_ops.TensorListReserve(element_shape=[-1, width], num_elements=size, element_dtype=tf.float32)


def _set_item(items: Tensor, index: Tensor, item: Tensor) -> Tensor:
    return tf.raw_ops.TensorListSetItem(input_handle=items, index=index, item=item)


def _get_item(items: Tensor, index: Tensor, width: int) -> Tensor:
    shape = [-1, width]
    return tf.raw_ops.TensorListGetItem(input_handle=items, index=index, element_shape=shape, element_dtype=tf.float32)


def _concatenate_items(items: Tensor, width: int) -> Tensor:
    rows, _ = tf.raw_ops.TensorListConcat(input_handle=items, element_dtype=tf.float32, element_shape=[None, width])
    return tf.ensure_shape(rows, [None, width])
