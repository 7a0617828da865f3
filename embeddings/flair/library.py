"""Importing flair."""

import logging
from typing import Any

from udpipe_future.support.errors import needs_extra
from udpipe_future.support.hardware import Hardware

from .. import torch_runtime

FILES = {"forward.pt": True, "backward.pt": False}  # In a folder of our making, and whether each reads forwards.


class _Interrupts(logging.Handler):
    """flair's trainer swallows Ctrl-C, with this message, and would deliver a half-trained model."""

    def emit(self, record: logging.LogRecord) -> None:
        if record.msg == "Exiting from training early":
            raise KeyboardInterrupt


def import_flair(hardware: Hardware) -> tuple[Any, str]:
    """The module, and where it computes."""
    torch_runtime.configure_libraries(hardware)
    with needs_extra("flair"):
        import flair

    # Its handler writes to standard output, where it would corrupt CoNLL-U.
    logging.getLogger("flair").handlers = [_Interrupts()]
    placement = torch_runtime.start(Hardware(device=hardware.device, threads=hardware.threads), False)
    flair.device = placement.device
    return flair, placement.description
