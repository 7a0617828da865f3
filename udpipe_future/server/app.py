"""The service's paths."""

import asyncio
import contextlib
import functools
import mimetypes
from collections.abc import AsyncIterator, Mapping, Sequence
from pathlib import Path

from fastapi import FastAPI, Request, Response
from fastapi.responses import FileResponse, HTMLResponse, JSONResponse, PlainTextResponse
from fastapi.staticfiles import StaticFiles
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.exceptions import HTTPException

from udpipe_future.server import formats, openapi, replies
from udpipe_future.server.batcher import Batcher
from udpipe_future.server.catalogue import Catalogue
from udpipe_future.server.exchange import COMMON_HEADERS, Exchange, Handler, Reply, error_response
from udpipe_future.server.limits import Admission, Limits
from udpipe_future.server.metrics import Metrics
from udpipe_future.server.parameters import Parameters
from udpipe_future.server.processing import Task
from udpipe_future.support.version import VERSION

PAGE = Path(__file__).with_name("page")
PAGE_HEADERS = {"Content-Security-Policy": "default-src 'self'; style-src-attr 'unsafe-inline'; img-src data:"}
JSON = {"Content-Type": "application/json"}
WEBLICHT_STEPS = {"tokenize": "tokenizer", "tag": "tagger", "parse": "parser"}


def create_app(catalogue: Catalogue, limits: Limits) -> FastAPI:
    admission = Admission(limits)
    metrics = Metrics(lambda: admission.requests, lambda: len(catalogue.loaded))
    batcher = Batcher(metrics.rounds.observe)

    @contextlib.asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        yield
        batcher.close()

    app = FastAPI(
        title="udpipe-future", version=VERSION, lifespan=lifespan, docs_url=None, redoc_url=None,
        redirect_slashes=False,
    )  # fmt: skip

    def route(path: str, methods: Sequence[str], handler: Handler, parameters: Mapping[str, str], text: str) -> None:
        raw_body = path.startswith("/weblicht/")

        async def endpoint() -> Response:
            return Exchange(handler, raw_body, limits, admission, metrics)

        for method in methods:
            extra = openapi.operation(parameters, method, raw_body)
            app.add_api_route(
                path, endpoint, methods=[method], name=path, description=text, openapi_extra=extra,
                response_class=Response,
            )  # fmt: skip

    async def process(parameters: Parameters) -> Reply:
        task = await Task.of(parameters, catalogue, limits.sentence_words)
        body = replies.as_json(task.results(batcher), task.entry, parameters.get("output", "conllu") == "conllu")
        return Reply(JSON | {"X-Billing-Input-NFC-Len": str(task.characters)}, body)

    async def weblicht(step: str, parameters: Parameters) -> Reply:
        task = await Task.of(parameters | {step: ""}, catalogue, limits.sentence_words)
        return Reply({"Content-Type": "application/conllu"}, task.results(batcher))

    async def draw(parameters: Parameters) -> Reply:
        sentences = formats.read(parameters.get("data", ""), "conllu")
        return Reply(JSON, replies.at_once(await asyncio.to_thread(replies.drawings, sentences)))

    route("/process", ["GET", "POST"], process, openapi.PROCESS, "Annotate text, or convert it between formats.")
    for name, step in WEBLICHT_STEPS.items():
        text = f"Run only the {step} on the body, and answer with bare CoNLL-U."
        route(f"/weblicht/{name}", ["POST"], functools.partial(weblicht, step), openapi.MODEL, text)
    route("/draw", ["POST"], draw, openapi.DRAW, "Draw the CoNLL-U in the parameter data, for the page.")

    @app.post("/models")
    @app.get("/models")
    async def models() -> JSONResponse:
        """The models with their components, and the default one."""
        listed = {entry.name: entry.components for entry in catalogue.entries}
        return JSONResponse({"models": listed, "default_model": catalogue.find(None).name}, headers=COMMON_HEADERS)

    @app.get("/health", response_class=PlainTextResponse)
    async def health() -> Response:
        """Answers once the default model is loaded."""
        return PlainTextResponse("ok\n", headers=COMMON_HEADERS)

    @app.get("/metrics", response_class=PlainTextResponse)
    async def prometheus() -> Response:
        """Counts and times, for Prometheus."""
        return Response(metrics.exposition(), media_type=CONTENT_TYPE_LATEST)

    @app.get("/", include_in_schema=False)
    async def page() -> Response:
        return FileResponse(PAGE / "index.html", headers=PAGE_HEADERS)

    @app.get("/docs", include_in_schema=False)
    async def docs() -> Response:
        return HTMLResponse(openapi.docs_page(app.openapi()), headers=PAGE_HEADERS)

    @app.exception_handler(HTTPException)
    async def as_plain_text(request: Request, error: HTTPException) -> Response:
        return error_response(error.detail, error.status_code, error.headers)

    mimetypes.add_type("text/javascript", ".js")  # Windows's registry may say otherwise, and browsers then refuse it.
    app.mount("/page", StaticFiles(directory=PAGE))
    return app
