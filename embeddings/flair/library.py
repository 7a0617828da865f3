"""Importing the library flair, and keeping it from writing to standard output."""

import logging
from typing import Any

from udpipe_future.support.errors import needs_extra
from udpipe_future.support.hardware import Hardware

from .. import torch_runtime

# These are the models in a folder that `vectors train-flair` makes, each with whether it reads the text forwards.
FILES = {"forward.pt": True, "backward.pt": False}


class _Interrupts(logging.Handler):
    """It raises Ctrl-C again, which flair's trainer would catch in order to save a half-trained model."""

    def emit(self, record: logging.LogRecord) -> None:
        """Drop every message, and raise at the one that the trainer logs when it has caught Ctrl-C."""
        if record.msg == "Exiting from training early":
            raise KeyboardInterrupt


def import_flair(hardware: Hardware) -> tuple[Any, str]:
    """Return the module `flair`, and a description of the device on which it computes."""
    torch_runtime.configure_libraries(hardware)
    with needs_extra("flair"):
        import flair

    # flair's own handler writes to standard output, where it would get mixed into the CoNLL-U that we print.
    logging.getLogger("flair").handlers = [_Interrupts()]
    settings = torch_runtime.start(
        Hardware(device=hardware.device, threads=hardware.threads), may_reduce_precision=False
    )
    flair.device = settings.device
    return flair, settings.description
