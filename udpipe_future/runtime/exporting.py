"""Makes the ONNX graphs of a model that has none. A graph lets one part of the network predict without TensorFlow.

Making the graphs does need TensorFlow, but importing this module does not load it.

A saved model normally includes its graphs, but one in version 1 of our folder format ("format 1") does not. Since we
never change the folder of a model that we load, the missing graphs are kept in the user's cache folder.
"""

import contextlib
import hashlib
import logging
import zipfile

import msgspec

from udpipe_future.features.contextual.store import user_folder
from udpipe_future.network import backend
from udpipe_future.network.config import NetworkConfig, Sizes
from udpipe_future.network.parts import part_names
from udpipe_future.support.child import call_in_child
from udpipe_future.support.errors import InputError, require_full_install
from udpipe_future.support.files import replacing
from udpipe_future.support.hardware import Hardware
from udpipe_future.support.version import VERSION

log = logging.getLogger(__name__)


def export(config: NetworkConfig, sizes: Sizes) -> dict[str, bytes]:
    """Load TensorFlow into this process, and return the serialized graph of each of the network's parts."""
    backend.load_tensorflow(Hardware(device="cpu"))
    from udpipe_future.network.export import export_graphs

    return export_graphs(config, sizes)


def export_on_demand(config: NetworkConfig, sizes: Sizes) -> dict[str, bytes]:
    """Return the graphs from the cache folder. The first time, or if they are damaged, a child process exports them."""
    # Graphs hold no weights, so our version, the hyperparameters and the sizes decide all that is in them.
    name = hashlib.sha256(msgspec.json.encode((VERSION, config, sizes))).hexdigest()[:32] + ".zip"
    with (
        contextlib.suppress(OSError, KeyError, zipfile.BadZipFile),
        zipfile.ZipFile(user_folder("graphs") / name) as file,
    ):
        return {part: file.read(part) for part in part_names(config)}

    require_full_install("tensorflow", "A model without graphs, such as one of format 1,")
    log.info("Exporting the model's network for ONNX Runtime, which is needed only once")
    graphs = call_in_child(export, config, sizes)
    try:
        with replacing(user_folder("graphs") / name) as temporary, zipfile.ZipFile(temporary, "w") as file:
            for part, data in graphs.items():
                file.writestr(part, data)
    except (OSError, InputError) as error:
        log.warning("The exported network cannot be kept, so the next start will be slow too: %s", error)
    return graphs
