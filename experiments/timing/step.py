"""How much of the processor's matrix-product rate a training step reaches."""

import itertools
import time
from pathlib import Path
from typing import NamedTuple

from udpipe_future.features.arrays import Arrays
from udpipe_future.network import backend
from udpipe_future.pipeline.model import Model
from udpipe_future.support.hardware import Hardware
from udpipe_future.support.progress import Progress, silent
from udpipe_future.training.data import open_data
from udpipe_future.training.examples import batch_stream
from udpipe_future.training.presets import PRESETS
from udpipe_future.training.trainer import Trainer
from udpipe_future.training.treebanks import Split, read_splits

WARM_UP_STEPS, STEPS = 15, 30
PEAK_SIDE = 1536


class Rates(NamedTuple):
    precision: str
    words_per_second: float
    flops: float  # Of the products that a step needs, over its whole time.
    peak_flops: float  # Of large square products, through the same library and threads.


def time_steps(file: Path, cache: Path | None, hardware: Hardware, progress: Progress = silent) -> Rates:
    placement = backend.start(hardware)
    from udpipe_future.training.fit import compile_trainer, new_network

    treebanks = read_splits({"train": Split([file], [[cache]] if cache else [])})
    config = PRESETS["paper"].training
    with open_data(treebanks, [], hardware, progress=progress) as data:
        model = Trainer(preset=PRESETS["paper"], hardware=hardware).untrained_model(data, data.train, [])
        network = new_network(model, placement, config.seed)
        endless = batch_stream(model, data.train, list(network.models.trainer.input), config, False, 0)
        batches = list(itertools.islice(endless, WARM_UP_STEPS + STEPS))

    trainer, stream, ends = compile_trainer(network, config, 1e-3), iter(batches), []
    for _ in batches:
        trainer.train_function(stream)["loss"].numpy()
        ends.append(time.perf_counter())
    seconds, timed = ends[-1] - ends[WARM_UP_STEPS - 1], [batch for batch, _ in batches[WARM_UP_STEPS:]]
    words, flops = (
        sum(int(batch["lengths"].sum()) for batch in timed),
        sum(step_flops(model, network.get_weights(), b) for b in timed),
    )
    precision = network.placement.products
    return Rates(precision, words / seconds, flops / seconds, _peak_flops(precision))


def step_flops(model: Model, weights: Arrays, batch: Arrays) -> int:
    """Each kernel is in three products: forward, and for two gradients. The frozen inputs need none of their own."""
    words, sizes, total = int(batch["lengths"].sum()), model.sizes, 0
    for name, variable in weights.items():
        if name.endswith("kernel"):
            height, width = variable.shape
            frozen = sizes.word_vectors + sizes.contextual if name.startswith("shared_rnn_0") else 0
            rows = len(batch["char_ids"]) if name.startswith("character") else words
            total += 2 * rows * width * (3 * height - (0 if "recurrent" in name else frozen))
    return total


def _peak_flops(dtype: str) -> float:
    import tensorflow as tf

    matrices = [tf.cast(tf.random.normal([PEAK_SIDE, PEAK_SIDE]), dtype) for _ in range(8)]
    squares, times = tf.function(lambda matrices: [matrix @ matrix for matrix in matrices]), []
    for _ in range(8):
        start = time.perf_counter()
        squares(matrices)
        times.append(time.perf_counter() - start)
    return 2 * len(matrices) * PEAK_SIDE**3 / min(times)
