"""The served models by name, of which only some are in memory."""

import asyncio
import logging
from collections import OrderedDict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from udpipe_future.pipeline.folder import load_model
from udpipe_future.pipeline.model import Model
from udpipe_future.pipeline.pipeline import Pipeline
from udpipe_future.support.errors import InputError
from udpipe_future.support.hardware import Hardware
from udpipe_future.treebank.outputs import names_in

log = logging.getLogger(__name__)

UDPIPE_LICENCE = "CC BY-NC-SA"


@dataclass(frozen=True, kw_only=True)
class Entry:
    names: Sequence[str]  # The first is canonical.
    folder: Path
    variant: str
    components: Sequence[str]
    licence: str | None

    @property
    def name(self) -> str:
        return self.names[0]


class Catalogue:
    def __init__(self, models: Sequence[str], contextual: Sequence[str], hardware: Hardware, max_loaded: int) -> None:
        """Each of the models is `[NAME[:NAME...]=]FOLDER[@VARIANT]`."""
        self.entries = [entry for text in models for entry in _entries(text)]
        self._by_alias: dict[str, Entry] = {}
        for entry in self.entries:
            if self._by_alias.setdefault(entry.name, entry) is not entry:
                raise InputError(f"Two models are named {entry.name}. Name one of them, as in NAME={entry.folder}")
        for entry in self.entries:
            for parts in (name.split("-") for name in entry.names):
                for length in range(1, len(parts) + 1):
                    self._by_alias.setdefault("-".join(parts[:length]), entry)
        self._contextual, self._hardware, self._max_loaded = contextual, hardware, max_loaded
        self.loaded: OrderedDict[Path, Pipeline] = OrderedDict()  # Least recently used first.
        self._loading: dict[Path, asyncio.Task[Pipeline]] = {}
        self._loader = ThreadPoolExecutor(1)

    def find(self, name: str | None) -> Entry:
        if name is not None and name not in self._by_alias:
            raise InputError(f"There is no model {name!r:.100}. /models lists those that there are.")
        return self.entries[0] if name is None else self._by_alias[name]

    async def pipeline(self, entry: Entry) -> Pipeline:
        if entry.folder in self.loaded:
            self.loaded.move_to_end(entry.folder)
            return self.loaded[entry.folder]
        if entry.folder not in self._loading:
            self._loading[entry.folder] = asyncio.create_task(self._load_in_turn(entry))
        return await asyncio.shield(self._loading[entry.folder])  # Others may be waiting for it too.

    def preload(self) -> None:
        """The default model."""
        self.loaded[self.entries[0].folder] = self._load(self.entries[0].folder)

    async def _load_in_turn(self, entry: Entry) -> Pipeline:
        try:
            pipeline = await asyncio.wrap_future(self._loader.submit(self._load, entry.folder))
        except InputError as error:
            log.error("%s", error)  # Its paths are not for the client.
            raise InputError(f"The model {entry.name} could not be loaded. The server's log says why.") from None
        finally:
            del self._loading[entry.folder]
        self.loaded[entry.folder] = pipeline
        if len(self.loaded) > self._max_loaded:
            self.loaded.popitem(last=False)
        return pipeline

    def _load(self, folder: Path) -> Pipeline:
        pipeline = Pipeline([load_model(folder)], self._hardware, self._contextual, allow_unused=True)
        pipeline(["."])  # Loads its encoders and traces its network.
        log.info("Loaded %s", folder)
        return pipeline


def _entries(text: str) -> list[Entry]:
    """Unless a variant is chosen, each one is a model of its own, named NAME-VARIANT and VARIANT."""
    given, _, place = ("", "", text) if Path(text).is_dir() or "=" not in text else text.partition("=")
    path, _, chosen = (place, "", "") if Path(place).is_dir() or "@" not in place else place.rpartition("@")
    model, folder = load_model(path), Path(path).resolve()
    names, variants = (
        list(filter(None, given.split(":"))) or [Path(path).name or folder.name],
        model.vocabularies.variants,
    )
    if chosen and chosen not in variants:
        raise InputError(f"{path} has no variant {chosen!r}; it has: {', '.join(variants)}")
    return [
        Entry(
            names=names if chosen or len(variants) == 1 else [*(f"{name}-{variant}" for name in names), variant],
            folder=folder,
            variant=variant,
            components=_components(model, variant),
            licence=UDPIPE_LICENCE if UDPIPE_LICENCE in model.notice else None,
        )
        for variant in ([chosen] if chosen else variants)
    ]


def _components(model: Model, variant: str) -> list[str]:
    outputs = set(model.config.network.outputs)
    has = {
        "tokenizer": variant in model.tokenizers,
        "tagger": outputs & set(names_in("tagger")),
        "parser": "HEAD" in outputs,
    }
    return [name for name, present in has.items() if present]
