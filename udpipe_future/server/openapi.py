"""The description of the paths whose parameters FastAPI does not read, and a page of it that needs no script."""

from collections.abc import Mapping
from html import escape
from typing import Any

from udpipe_future.server.formats import INPUTS, OUTPUTS
from udpipe_future.server.parameters import MULTIPART, URL_ENCODED

MODEL = {"model": "A name or an alias. By default, the default model."}
PROCESS = {
    "data": "The input.",
    **MODEL,
    "tokenizer": "If present, data is raw text. Its options, joined by `;`: normalized_spaces, presegmented, ranges.",
    "input": f"Without tokenizer, the format of data: {', '.join(INPUTS)}.",
    "tagger": "If present, lemmas and tags are predicted.",
    "parser": "If present, trees are predicted.",
    "output": f"The format of the result: {', '.join(OUTPUTS)}.",
    "confidence": "If present, MISC gets the probability of each prediction.",
}
DRAW = {"data": "CoNLL-U."}

_TEXT = {"schema": {"type": "string"}}
_EXAMPLES = {"data": ["A dog barks."], "tokenizer": ["", "ranges"], "input": INPUTS, "output": list(OUTPUTS)}


def operation(parameters: Mapping[str, str], method: str, raw_body: bool) -> dict[str, Any]:
    schemas = {
        name: {"type": "string", "description": text, "examples": _EXAMPLES.get(name, [])}
        for name, text in parameters.items()
    }
    answer = {"application/conllu": _TEXT} if raw_body else {"application/json": {"schema": {}}}
    described: dict[str, Any] = {
        "responses": {
            "200": {"description": "The result.", "content": answer},
            "400": {"description": "Why the request was refused.", "content": {"text/plain": _TEXT}},
            "503": {"description": "The queue is full.", "content": {"text/plain": _TEXT}},
        }
    }
    if method == "GET" or raw_body:
        described["parameters"] = [
            {"name": name, "in": "query", "required": name == "data", "schema": schema}
            for name, schema in schemas.items()
        ]
    if method == "POST":
        form = {"schema": {"type": "object", "properties": schemas, "required": ["data"]}}
        described["requestBody"] = {
            "content": {"text/plain": _TEXT} if raw_body else {URL_ENCODED: form, MULTIPART: form}
        }
    return described


def docs_page(schema: Mapping[str, Any]) -> str:
    """FastAPI's own page loads its scripts from another host."""
    parts = [
        '<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">',
        '<title>REST API</title><link rel="stylesheet" href="page/style.css"><h1>REST API</h1>',
        '<p>As <a href="openapi.json">OpenAPI</a>. POST also takes parameters as a URL-encoded or multipart form.',
    ]
    for path, operations in schema["paths"].items():
        first = next(iter(operations.values()))
        parts.append(f"<h2>{', '.join(operations).upper()} {escape(path)}</h2><p>{escape(first['description'])}<dl>")
        parts += [f"<dt>{p['name']}<dd>{escape(p['schema']['description'])}" for p in first.get("parameters", ())]
        parts.append("</dl>")
    return "\n".join(parts)
