"""Starting TensorFlow. Call `start` before importing the modules that use it."""

import contextlib
import logging
import os
import sys
import tempfile
from collections.abc import Iterator
from typing import NamedTuple

from udpipe_future.errors import InputError
from udpipe_future.hardware import Hardware, keep_freed_memory

log = logging.getLogger(__name__)


class Placement(NamedTuple):
    on_gpu: bool
    products: str
    description: str

    @property
    def device(self) -> str:
        return "/GPU:0" if self.on_gpu else "/CPU:0"


def start(hardware: Hardware, training: bool = False) -> Placement:
    """Only training may reduce the precision. In prediction, preparing each new shape costs more than it gains."""
    reduced = training and hardware.precision == "bfloat16"
    threads = load_tensorflow(hardware, reduced)
    import tensorflow as tf

    gpus = tf.config.list_physical_devices("GPU")
    if hardware.device == "gpu" and not gpus:
        raise InputError('TensorFlow finds no GPU. On Linux, the extra `gpu` brings CUDA: pip install ".[gpu]"')
    if gpus and hardware.device != "cpu":
        name = tf.config.experimental.get_device_details(gpus[0]).get("device_name", gpus[0].name)
        return Placement(True, "float32", f"the GPU ({name})")
    products = "bfloat16" if reduced else "float32"
    return Placement(False, products, f"the CPU ({threads} threads, {products})")


_threads: list[int] = []


def load_tensorflow(hardware: Hardware, reduced: bool = False) -> int:
    """Import and configure TensorFlow. Its thread pools are made once, so the first call's count stays."""
    if _threads:
        return _threads[0]
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    # oneDNN keeps code and buffers for each shape of product, and every batch has new ones. That costs over a
    # gigabyte and gains nothing in float32, but only oneDNN multiplies bfloat16 quickly.
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", str(int(reduced)))
    threads = hardware.cores
    os.environ["KERAS_BACKEND"] = "tensorflow"
    keep_freed_memory()
    with _native_messages_hidden():
        import tensorflow as tf

        gpus = tf.config.list_physical_devices("GPU")
    with contextlib.suppress(RuntimeError):  # The calling program has already used TensorFlow.
        # A time step is too small to share out well, so on two cores each takes a direction of its own.
        tf.config.threading.set_inter_op_parallelism_threads(min(threads, 2))
        tf.config.threading.set_intra_op_parallelism_threads(threads if threads > 2 else 1)
        for gpu in gpus:
            tf.config.experimental.set_memory_growth(gpu, True)  # torch may share the card.
    _threads.append(threads)
    return threads


@contextlib.contextmanager
def _native_messages_hidden() -> Iterator[None]:
    """TensorFlow's start-up notices bypass its log level. They are shown only if it fails to start."""
    sys.stderr.flush()
    saved = os.dup(2)
    with tempfile.TemporaryFile() as messages:
        os.dup2(messages.fileno(), 2)
        try:
            yield
        except BaseException:
            messages.seek(0)
            os.write(saved, messages.read())
            raise
        finally:
            os.dup2(saved, 2)
            os.close(saved)
