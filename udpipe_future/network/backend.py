"""Starts TensorFlow and chooses its device, for training and for prediction with `network.Network`.

Call `start` before you import a module that imports TensorFlow, because some settings are read only at that import.
"""

import contextlib
import os
import sys
import tempfile
from collections.abc import Iterator
from typing import NamedTuple

from udpipe_future.support.errors import InputError, require_full_install
from udpipe_future.support.hardware import Hardware, has_bfloat16, keep_freed_memory


class Placement(NamedTuple):
    """Where TensorFlow computes, and in which precision."""

    on_gpu: bool
    products: str  # The precision of matrix multiplication: "float32" or "bfloat16".
    onednn: bool  # Whether TensorFlow multiplies matrices with oneDNN, Intel's library for CPUs.
    description: str  # A phrase for the log, such as "the CPU (2 threads, float32)".


def start(hardware: Hardware) -> Placement:
    """Load TensorFlow and choose the device. The precision "auto" means float32."""
    threads = load_tensorflow(hardware)
    import tensorflow as tf

    gpus = tf.config.get_visible_devices("GPU")
    if hardware.device == "gpu" and not gpus:
        if tf.config.list_physical_devices("GPU"):
            raise InputError(
                'TensorFlow was started without its GPUs, as `device="cpu"` does, and cannot add them later. '
                "Use the GPU first, or in another process"
            )
        raise InputError('TensorFlow finds no GPU. On Linux, the extra `gpu` brings CUDA: pip install ".[gpu]"')
    if gpus and hardware.device != "cpu":
        # The GPU's format TensorFloat-32 keeps only 10 bits of a mantissa, so its results would differ from a CPU's.
        tf.config.experimental.enable_tensor_float_32_execution(False)
        name = tf.config.experimental.get_device_details(gpus[0]).get("device_name", gpus[0].name)
        return Placement(True, "float32", False, f"the GPU ({name})")
    onednn = os.environ["TF_ENABLE_ONEDNN_OPTS"] == "1"
    precision = "bfloat16" if onednn and hardware.uses_bfloat16(by_default=False) else "float32"
    return Placement(False, precision, onednn, f"the CPU ({threads} threads, {precision})")


@contextlib.contextmanager
def placed(placement: Placement) -> Iterator[None]:
    """Compute on the chosen device within this scope, and raise `MemoryError` if its memory runs out."""
    import tensorflow as tf

    try:
        with tf.device("/GPU:0" if placement.on_gpu else "/CPU:0"):
            yield
    except tf.errors.ResourceExhaustedError:
        raise MemoryError(f"TensorFlow ran out of memory on {placement.description}.") from None


_threads: list[int] = []  # Once TensorFlow is loaded, this holds its number of threads.
_loading_process: list[int] = []  # This holds the id of the process that loaded TensorFlow, once one has.


def is_inherited() -> bool:
    """Tell whether this process is a `fork` of one that had started TensorFlow.

    A forked process lacks its parent's threads, so TensorFlow would wait for them for ever.
    """
    return bool(_loading_process) and _loading_process[0] != os.getpid()


def load_tensorflow(hardware: Hardware) -> int:
    """Import and configure TensorFlow, and return its number of threads.

    TensorFlow sets up its threads and devices once in a process, so only the first call decides about them.
    """
    if _threads:
        return _threads[0]
    require_full_install("tensorflow", "Training, importing, packing a model of format 1, a GPU or ELMo")
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")  # TensorFlow then logs only fatal errors.
    # Only oneDNN multiplies bfloat16 quickly. In float32 it gains nothing, and on older processors it is slower.
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", str(int(has_bfloat16())))
    threads = hardware.cores
    os.environ["KERAS_BACKEND"] = "tensorflow"
    keep_freed_memory()
    is_first_import = "tensorflow" not in sys.modules  # Otherwise the calling program uses TensorFlow itself.
    with _native_messages_hidden():
        import tensorflow as tf

        gpus = tf.config.list_physical_devices("GPU")
    if is_first_import:
        # TensorFlow's graph optimizer can take seconds at each start, and makes our graphs no faster.
        tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": True})
        if hardware.device == "cpu":  # TensorFlow takes memory on every GPU that it sees, even if it is not used.
            tf.config.set_visible_devices([], "GPU")
    # These settings are refused if the calling program has already used or configured TensorFlow. Its own then stay.
    with contextlib.suppress(RuntimeError, ValueError):
        # Up to two operations run at once ("inter-op"), one for each direction of a BiRNN. A single time step is too
        # small to divide well among threads ("intra-op"), so that is done only with more than two cores.
        tf.config.threading.set_inter_op_parallelism_threads(min(threads, 2))
        tf.config.threading.set_intra_op_parallelism_threads(threads if threads > 2 else 1)
        for gpu in gpus:
            tf.config.experimental.set_memory_growth(gpu, True)  # This leaves memory for an encoder in PyTorch.
    _threads.append(threads)
    _loading_process.append(os.getpid())
    return threads


@contextlib.contextmanager
def _native_messages_hidden() -> Iterator[None]:
    """Hide TensorFlow's start-up notices, which bypass its log level. Show them only if it fails to start."""
    sys.stderr.flush()
    saved = os.dup(2)  # TensorFlow's C++ code writes directly to file descriptor 2, the standard error stream.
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
