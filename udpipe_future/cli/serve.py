import contextlib
import logging
from typing import Annotated

import typer

from udpipe_future.cli.options import DeviceOption, PrecisionOption, Threads, repeatable
from udpipe_future.server.limits import Limits
from udpipe_future.support.errors import needs_extra
from udpipe_future.support.hardware import Hardware

log = logging.getLogger(__name__)

MODELS_HELP = "Folders, or NAME:ALIAS=FOLDER@VARIANT, of which all but FOLDER is optional. The first is the default."


def serve(
    models: Annotated[list[str], typer.Argument(metavar="MODEL...", help=MODELS_HELP)],
    host: Annotated[str, typer.Option(help="0.0.0.0 lets other machines in; there is no password.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free one.")] = 8001,
    max_loaded: Annotated[int, typer.Option(min=1, help="Models to keep in memory.")] = 4,
    max_body: Annotated[int, typer.Option(min=1, help="Bytes in a request's body.")] = Limits.body_bytes,
    max_sentence: Annotated[int, typer.Option(min=1, help="Words in a sentence.")] = Limits.sentence_words,
    max_queue: Annotated[int, typer.Option(min=1, help="Requests under way.")] = Limits.requests,
    contextual: Annotated[
        list[str] | None, repeatable("--contextual", "EMBEDDER", "A local copy, for all models with such an input.")
    ] = None,
    device: DeviceOption = "auto",
    threads: Threads = None,
    precision: PrecisionOption = "auto",
) -> None:
    """Serve models over UDPipe's REST protocol, and a page."""
    with needs_extra("server"):
        from udpipe_future.server import app, catalogue, serving

    hardware = Hardware(device=device, threads=threads, precision=precision)
    limits = Limits(body_bytes=max_body, sentence_words=max_sentence, requests=max_queue)
    served = catalogue.Catalogue(models, contextual or (), hardware, max_loaded)
    with serving.listen(host, port) as listener, contextlib.suppress(KeyboardInterrupt):
        served.preload()
        server = serving.make_server(app.create_app(served, limits))
        log.info("Serving at %s", serving.address_of(listener))
        server.run([listener])
