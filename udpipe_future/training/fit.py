"""The training loop, which is Keras's `fit` over a `tf.data` stream of batches.

`trainer.py` prepares the model and the data, and calls `fit`. Within this file, `trainer` is the Keras model that
computes all the outputs for training. A `Placement` is the device and the precision that the network computes with.
"""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

import keras
import tensorflow as tf

from udpipe_future.network.backend import Placement, placed
from udpipe_future.network.config import keras_name
from udpipe_future.network.loss import SmoothedCrossEntropy
from udpipe_future.network.network import Network, input_signature
from udpipe_future.pipeline.model import Model
from udpipe_future.pipeline.pipeline import Pipeline
from udpipe_future.support.progress import Progress
from udpipe_future.training.batches import Batch, batch_stream
from udpipe_future.training.callbacks import EndOfEpoch, FollowSchedule, TensorBoardLog
from udpipe_future.training.checkpoint import TrainingState
from udpipe_future.training.config import TrainingConfig
from udpipe_future.training.dev import DevSet
from udpipe_future.training.examples import Example
from udpipe_future.training.optimizer import LazyAdam
from udpipe_future.training.schedule import Schedule

log = logging.getLogger(__name__)


def new_network(model: Model, placement: Placement, seed: int) -> Network:
    """Build a network that can learn. It starts from the model's weights, and from random ones where it has none."""
    keras.utils.set_random_seed(seed)  # Building the network draws the initial weights and the seeds of dropout.
    network = Network(model.config.network, model.sizes, placement, training=True)
    if model.weights:
        network.set_weights(network.get_weights() | model.weights)
    return network


def compile_trainer(network: Network, config: TrainingConfig, rate: float) -> keras.Model:
    """Give the network's Keras model its optimizer and its losses, and return it."""
    assert network.training, "Fixed weights get no gradients"
    trainer = network.models.trainer
    tags = list(map(keras_name, network.config.tag_names))
    weights = {name: 1.0 if name in tags else config.parser_weight for name in trainer.output}
    compile_model(trainer, config, rate, weights)
    return trainer


def compile_model(trainer: keras.Model, config: TrainingConfig, rate: float, loss_weights: dict[str, float]) -> None:
    """Prepare a Keras model whose outputs are logits, with the weight of each output's loss by its name."""
    optimizer = LazyAdam(rate, config.beta_2, config.clip_gradient, config.weight_decay, config.embedding_rate)
    losses = {name: SmoothedCrossEntropy(config.label_smoothing) for name in loss_weights}
    # The compiler XLA is turned off, because it would compile again for every shape of batch.
    trainer.compile(optimizer, losses, loss_weights, jit_compile=False, auto_scale_loss=False)
    optimizer.build(trainer.trainable_variables)
    # Keras's own training function would build its graph again for new lengths of batch, which takes seconds each
    # time. We replace it by one whose signature leaves the lengths open, so that the graph is built once.
    step = tf.function(trainer.train_step, [_signature(trainer)], autograph=False, jit_compile=False)
    trainer.train_function = lambda batches: step(next(batches))


def as_dataset(trainer: keras.Model, batches: Callable[[], Iterator[Batch]]) -> tf.data.Dataset:
    """Wrap a generator of batches, which then runs in a thread of its own, a little ahead of the training."""
    options = tf.data.Options()
    options.threading.private_threadpool_size = 1  # This leaves TensorFlow's own threads to the network.
    # The autotuner has a thread that sleeps for up to a minute, and the end of training would wait for that thread.
    options.autotune.enabled = False
    dataset = tf.data.Dataset.from_generator(batches, output_signature=_signature(trainer))
    return dataset.prefetch(2).with_options(options)


def fit(
    network: Network,
    pipeline: Pipeline,
    examples: Sequence[Example],
    scored: Mapping[str, Sequence[DevSet]],
    *,
    config: TrainingConfig,
    schedule: Schedule,
    partial: bool,
    work: Path,
    logs: Path,
    progress: Progress,
) -> TrainingState:
    """Train the network, and leave the chosen epoch's weights in it.

    Args:
        network: The network of the pipeline's model.
        pipeline: It annotates with that network, for the scores after each epoch.
        examples: The examples of one pass over the training data.
        scored: The sets to score, under the keys "dev" and "test".
        config: The hyperparameters.
        schedule: The steps and their learning rates.
        partial: Whether a `_` in the examples is a gap in the annotation, which adds no loss.
        work: The folder for checkpoints. If it has one, the training goes on from there.
        logs: The folder for TensorBoard.
        progress: The callback that is told how many steps are done.
    """
    log.info("Training on %s for about %s words: %s", network.placement.description, f"{schedule.words:,}", schedule)
    with placed(network.placement):
        trainer = compile_trainer(network, config, schedule.rate(0))
        # These include the state of dropout's random numbers, which an exact resumption needs.
        variables = [*trainer.variables, *trainer.optimizer.variables]
        state = TrainingState(work, network, variables)
        state.restore()
        if done := len(state.history):
            log.info("Resuming after epoch %d", done)
        first_step = done * schedule.steps_per_epoch
        model = pipeline.models[0]
        input_names = list(trainer.input)
        trainer.fit(
            as_dataset(trainer, lambda: batch_stream(model, examples, input_names, config, partial, first_step)),
            initial_epoch=done,
            epochs=schedule.epochs,
            steps_per_epoch=schedule.steps_per_epoch,
            callbacks=[
                FollowSchedule(schedule, first_step, progress),
                EndOfEpoch(pipeline, scored, schedule, state, config.keep == "best"),
                TensorBoardLog(logs, state),
            ],
            shuffle=False,
            verbose=0,
        )
    if state.best_epoch:
        log.info("Keeping epoch %d, the best on the dev data", state.best_epoch)
        state.go_back_to_best()
    return state


def _signature(trainer: keras.Model) -> tuple[dict[str, tf.TensorSpec], dict[str, tf.TensorSpec]]:
    """Describe the shapes and types of a batch's inputs and targets. Each target is an array of ids [words]."""
    targets = {name: tf.TensorSpec([None], tf.int32) for name in trainer.output}
    return input_signature(trainer), targets
