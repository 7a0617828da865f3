"""The OpenAPI description of the paths whose parameters we read ourselves, and the page `/docs` that shows it.

FastAPI describes only the parameters that it parses. Ours are parsed in `parameters.py`, so we describe them here.
"""

from collections.abc import Mapping
from html import escape
from typing import Any

from udpipe_future.server.parameters import MULTIPART, URL_ENCODED, has_raw_body
from udpipe_future.server.protocol_formats import INPUTS, OUTPUTS

# Each of these maps the parameters of a path to their descriptions.
MODEL = {"model": "The name or an alias of a model. Without it, the default model is used."}
PROCESS = {
    "data": "The input, in UTF-8.",
    **MODEL,
    "tokenizer": "If present, data is raw text. Its options, joined by `;`: normalized_spaces, presegmented, ranges.",
    "input": f"Without tokenizer, the format of data: {', '.join(INPUTS)}.",
    "tagger": "If present, lemmas and tags are predicted.",
    "parser": "If present, trees are predicted.",
    "output": f"The format of the result: {', '.join(OUTPUTS)}.",
    "confidence": "If present, MISC gets the probability of each prediction.",
}
DRAW = {"data": "The sentences, in CoNLL-U."}

_TEXT = {"schema": {"type": "string"}}
_PLAIN_TEXT = {"text/plain": _TEXT}
_EXAMPLES = {"data": ["A dog barks."], "tokenizer": ["", "ranges"], "input": INPUTS, "output": list(OUTPUTS)}
_DOCS_OPENING = """<!doctype html><html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<title>REST API</title><link rel="stylesheet" href="page/style.css"><h1>REST API</h1>
<p>This is also available as <a href="openapi.json">OpenAPI</a>.
POST also takes the parameters as a URL-encoded or multipart form."""


def operation(path: str, method: str, parameters: Mapping[str, str]) -> dict[str, Any]:
    """Return OpenAPI's operation object for one method of a path."""
    is_raw = has_raw_body(path)  # WebLicht's paths take the input as the request's body, and have no parameter `data`.
    schemas = {
        name: {"type": "string", "description": text, "examples": _EXAMPLES.get(name, [])}
        for name, text in parameters.items()
    }
    result = {"application/conllu": _TEXT} if is_raw else {"application/json": {"schema": {}}}
    described: dict[str, Any] = {
        "responses": {
            "200": {"description": "The result.", "content": result},
            "400": {"description": "Why the request was refused.", "content": _PLAIN_TEXT},
            "503": {"description": "The queue is full.", "content": _PLAIN_TEXT},
        }
    }
    if method == "GET" or is_raw:
        described["parameters"] = [
            {"name": name, "in": "query", "required": name == "data", "schema": schema}
            for name, schema in schemas.items()
        ]
    if method == "POST":
        form = {"schema": {"type": "object", "properties": schemas, "required": ["data"]}}
        described["requestBody"] = {"content": _PLAIN_TEXT if is_raw else {URL_ENCODED: form, MULTIPART: form}}
    return described


def docs_page(schema: Mapping[str, Any]) -> str:
    """Return an OpenAPI schema as plain HTML. FastAPI's own page would load its scripts from another host."""
    parts = [_DOCS_OPENING]
    for path, operations in schema["paths"].items():
        first, *_ = operations.values()
        parts.append(f"<h2>{', '.join(operations).upper()} {escape(path)}</h2><p>{escape(first['description'])}<dl>")
        for parameter in first.get("parameters", ()):
            parts.append(f"<dt>{parameter['name']}<dd>{escape(parameter['schema']['description'])}")
        parts.append("</dl>")
    return "\n".join(parts)
