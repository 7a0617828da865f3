"""Starting TensorFlow. Call `start` before importing the modules that use it."""

import contextlib
import os
import sys
import tempfile
from collections.abc import Iterator
from typing import NamedTuple

from udpipe_future.support.errors import InputError
from udpipe_future.support.hardware import Hardware, has_bfloat16, keep_freed_memory


class Placement(NamedTuple):
    on_gpu: bool
    products: str
    onednn: bool
    description: str

    @property
    def device(self) -> str:
        return "/GPU:0" if self.on_gpu else "/CPU:0"


def start(hardware: Hardware, may_reduce_precision: bool = False) -> Placement:
    threads = load_tensorflow(hardware)
    import tensorflow as tf

    gpus = tf.config.get_visible_devices("GPU")
    if hardware.device == "gpu" and not gpus:
        raise InputError('TensorFlow finds no GPU. On Linux, the extra `gpu` brings CUDA: pip install ".[gpu]"')
    if gpus and hardware.device != "cpu":
        tf.config.experimental.enable_tensor_float_32_execution(False)  # Or float32 would have only 10 bits.
        name = tf.config.experimental.get_device_details(gpus[0]).get("device_name", gpus[0].name)
        return Placement(True, "float32", False, f"the GPU ({name})")
    onednn = os.environ["TF_ENABLE_ONEDNN_OPTS"] == "1"
    products = "bfloat16" if onednn and hardware.uses_bfloat16(may_reduce_precision) else "float32"
    return Placement(False, products, onednn, f"the CPU ({threads} threads, {products})")


@contextlib.contextmanager
def placed(placement: Placement) -> Iterator[None]:
    """Compute on the device. Running out of its memory is Python's usual error."""
    import tensorflow as tf

    try:
        with tf.device(placement.device):
            yield
    except tf.errors.ResourceExhaustedError:
        raise MemoryError(f"TensorFlow ran out of it on {placement.description}.") from None


_threads: list[int] = []


def load_tensorflow(hardware: Hardware) -> int:
    """Import and configure TensorFlow. Its thread pools are made once, so the first call's count stays."""
    if _threads:
        return _threads[0]
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    # Only oneDNN multiplies bfloat16 quickly. In float32 it gains nothing, and on older processors it is slower.
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", str(int(has_bfloat16())))
    threads = hardware.cores
    os.environ["KERAS_BACKEND"] = "tensorflow"
    keep_freed_memory()
    is_ours = "tensorflow" not in sys.modules
    with _native_messages_hidden():
        import tensorflow as tf

        gpus = tf.config.list_physical_devices("GPU")
    if is_ours:  # Rewriting the graphs takes up to seconds at each start, and makes them no faster.
        tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": True})
    with contextlib.suppress(RuntimeError, ValueError):  # The calling program has used or configured TensorFlow.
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
        except Exception:
            messages.seek(0)
            os.write(saved, messages.read())
            raise
        finally:
            os.dup2(saved, 2)
            os.close(saved)
