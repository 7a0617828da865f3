"""How much of the processor's matrix-product rate a training step reaches."""

import itertools
import time
from pathlib import Path
from typing import NamedTuple

from udpipe_future.features.arrays import Arrays
from udpipe_future.pipeline.model import Model
from udpipe_future.support.hardware import Hardware
from udpipe_future.support.progress import Progress, silent
from udpipe_future.training.examples import batch_stream
from udpipe_future.training.job import Job, open_inputs
from udpipe_future.training.train import untrained_model

WARM_UP_STEPS, STEPS = 15, 30
PEAK_SIDE = 1536


class Rates(NamedTuple):
    precision: str
    words_per_second: float
    flops: float  # Of the products that a step needs, over its whole time.
    peak_flops: float  # Of large square products, through the same library and threads.


def time_steps(file: Path, cache: Path | None, hardware: Hardware, progress: Progress = silent) -> Rates:
    job = Job(train=[file], train_caches=[[cache]] if cache else [], preset="paper", hardware=hardware)
    with open_inputs(job, progress) as inputs:
        model, config = untrained_model(inputs, inputs.examples), inputs.preset.training
        batches = list(itertools.islice(batch_stream(model, inputs.examples, config, False, 0), WARM_UP_STEPS + STEPS))
    from udpipe_future.training.fit import compile_trainer

    trainer, stream, ends = compile_trainer(model.network, config, 1e-3), iter(batches), []
    for _ in batches:
        trainer.train_function(stream)["loss"].numpy()
        ends.append(time.perf_counter())
    seconds, timed = ends[-1] - ends[WARM_UP_STEPS - 1], [batch for batch, _ in batches[WARM_UP_STEPS:]]
    words, flops = sum(int(batch["lengths"].sum()) for batch in timed), sum(step_flops(model, b) for b in timed)
    precision = model.network.placement.products
    return Rates(precision, words / seconds, flops / seconds, _peak_flops(precision))


def step_flops(model: Model, batch: Arrays) -> int:
    """Each kernel is in three products: forward, and for two gradients. The frozen inputs need none of their own."""
    words, sizes, total = int(batch["lengths"].sum()), model.sizes, 0
    for name, variable in model.network.variables.items():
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
