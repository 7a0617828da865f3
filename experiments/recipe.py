"""A recipe: treebanks × rows of settings × seeds, read from TOML."""

import dataclasses
import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from udpipe_future.pipeline.options import Options
from udpipe_future.support.errors import InputError, unreadable
from udpipe_future.support.reading import read_lines
from udpipe_future.training.config import HYPERPARAMETERS
from udpipe_future.training.presets import Preset, preset_named

from .paper import codes_in

SHIPPED = Path(__file__).parent
FILE_SETTINGS = ("corpus", "vectors", "tokenizer", "segmented", "text")
FIGURE_AXES = ("wikipedia", "training words")


@dataclass(frozen=True, kw_only=True)
class Row:
    """The keys of a recipe's row. Any other key is a hyperparameter."""

    treebanks: Sequence[str] = ()
    seeds: int = 1
    baseline: str = ""  # The row that its gains are measured against.
    published: str = ""  # Its name in the paper's table, if that differs.
    preset: str = "standard"
    teacher: str = ""  # The row whose first model annotates `text`.
    fasttext: bool = False
    contextual: Sequence[str] = ()
    ensemble: int = 1
    decoding: str = "best"
    input: str = "gold"
    split: str = "test"  # The one that is scored.
    # Ready files, with {code} and {language} in their paths.
    corpus: str = ""
    vectors: str = ""
    tokenizer: str = ""
    segmented: str = ""
    text: str = ""
    hyperparameters: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        require(self.seeds > 0 and self.ensemble > 0, "seeds and ensemble must be positive")
        require(self.input in ("gold", "text"), f"input is gold or text, not {self.input!r}")
        require(self.split in ("dev", "test"), f"split is dev or test, not {self.split!r}")
        require(self.input == "text" or not self.segmented, 'segmented needs input = "text"')
        for code in self.treebanks:
            require(re.fullmatch("[a-z]+_[a-z0-9]+", code), f"{code!r} is not a treebank's code, such as hu_szeged")
        Options(decoding=self.decoding)  # type: ignore[arg-type]
        self.resolved()

    def resolved(self) -> Preset:
        return preset_named(self.preset).with_hyperparameters(self.hyperparameters)

    def settings(self) -> dict[str, Any]:
        """What decides a score, beside the data and the seed. Of a file, only the name."""
        own = {name: getattr(self, name) for name in ("preset", "fasttext", "ensemble", "decoding", "input", "split")}
        files = {name: Path(getattr(self, name)).name for name in FILE_SETTINGS if getattr(self, name)}
        if self.teacher:
            own["teacher"] = self.teacher
        else:
            files.pop("text", None)  # `--set` gives it to all rows.
        return {**own, "contextual": list(self.contextual), **files, **self.hyperparameters}

    def changed(self, values: Mapping[str, Any], folder: Path) -> "Row":
        """Paths are relative to the folder."""
        own, hyperparameters = dict[str, Any](), dict(self.hyperparameters)
        for name, value in values.items():
            known = HYPERPARAMETERS.get(name) or _ROW_FIELDS.get(name)
            if known is None:
                raise InputError(f"There is no setting {name!r}")
            kind = HYPERPARAMETERS[name].type if name in HYPERPARAMETERS else type(_ROW_FIELDS[name].default)
            value = _as_type(name, value, kind)
            if name in HYPERPARAMETERS:
                hyperparameters[name] = value
            else:
                own[name] = str((folder / value).absolute()) if name in FILE_SETTINGS and value else value
        return dataclasses.replace(self, **own, hyperparameters=hyperparameters)


_ROW_FIELDS = {item.name: item for item in dataclasses.fields(Row) if item.name != "hyperparameters"}


class Figure(NamedTuple):
    by: str
    rows: Sequence[str]


@dataclass(frozen=True, kw_only=True)
class Recipe:
    name: str
    rows: Mapping[str, Row]
    title: str = ""
    table: int | None = None  # Of the paper. It supplies the treebanks and the published scores.
    release: str = "2.3"
    figures: Mapping[str, Figure] = field(default_factory=dict)
    originals: Mapping[str, str] = field(default_factory=dict)  # What the paper had for a file setting.

    @property
    def treebanks(self) -> list[str]:
        """Those of any row."""
        return list(dict.fromkeys(code for row in self.rows.values() for code in row.treebanks))

    def cut(self, treebanks: Sequence[str] = (), rows: Sequence[str] = (), settings: Sequence[str] = ()) -> "Recipe":
        """`settings` are KEY=VALUE, and apply to all rows."""
        for name in rows:
            require(name in self.rows, f"{self.name} has no row {name!r}; it has: {', '.join(self.rows)}")
        values = dict(map(_parse_setting, settings))
        wanted = {*rows, *(self.rows[name].teacher for name in rows)} or self.rows
        kept = {name: row.changed(values, Path()) for name, row in self.rows.items() if name in wanted}
        for name, row in kept.items():
            require(row.teacher == self.rows[name].teacher, "--set cannot change a row's teacher")
        for code in treebanks:
            require(any(code in row.treebanks for row in kept.values()), f"No chosen row of {self.name} has {code}")
        if treebanks:
            kept = {
                name: dataclasses.replace(row, treebanks=own)
                for name, row in kept.items()
                if (own := [code for code in row.treebanks if code in treebanks])
            }
        return dataclasses.replace(self, rows=kept)


def load_recipe(name: str) -> Recipe:
    """A file, or the name of a shipped recipe."""
    shipped = {spelling: path for path in sorted(SHIPPED.glob("*.toml")) for spelling in (path.stem, path.name)}
    path = Path(name) if Path(name).is_file() else shipped.get(name)
    if path is None:
        raise InputError(f"{name} is no file, and none of the recipes {', '.join(list(shipped)[::2])}")
    text = "".join(read_lines(path))
    with unreadable(path, "a recipe"):
        try:
            return _recipe(tomllib.loads(text), path)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None


def _recipe(data: dict[str, Any], path: Path) -> Recipe:
    for key in data.keys() - {"title", "table", "release", "all", "rows", "figures", "originals"}:
        raise InputError(f"There is no key {key!r}; settings stand under [all] or in a row")
    table = _as_type("table", data.get("table", 0), int)
    common, rows = Row(treebanks=codes_in(table)).changed(data.get("all", {}), path.parent), {}
    require(data.get("rows"), "It has no [rows]")
    for name, values in data["rows"].items():
        try:
            rows[name] = row = common.changed(values, path.parent)
            require(row.treebanks, "It names no treebanks")
            require(row.baseline in ("", *data["rows"]), f"Its baseline {row.baseline!r} is not a row")
        except InputError as error:
            raise InputError(f"row {name!r}: {error}") from None
    require(len({name.casefold() for name in rows}) == len(rows), "Two rows' names differ only in case")
    for name, row in rows.items():
        teacher = rows.get(row.teacher)
        is_usable = teacher and not teacher.teacher and set(row.treebanks) <= set(teacher.treebanks)
        require(
            is_usable or not row.teacher, f"row {name!r}: Its teacher must be a row with its treebanks and no teacher"
        )
    figures = {name: Figure(**values) for name, values in data.get("figures", {}).items()}
    for name, figure in figures.items():
        require(re.fullmatch(r"[\w-]+", name), f"A figure's name is that of its file, so it cannot be {name!r}")
        require(figure.by in FIGURE_AXES, f"{name}: by is {' or '.join(FIGURE_AXES)}, not {figure.by!r}")
        require(all(row in rows and rows[row].baseline for row in figure.rows), f"{name} needs rows with baselines")
    require(set(originals := data.get("originals", {})) <= set(FILE_SETTINGS), "[originals] takes only file settings")
    return Recipe(
        name=path.stem, title=str(data.get("title", path.stem)), table=table or None, rows=rows, figures=figures,
        release=_as_type("release", data.get("release", Recipe.release), str), originals=originals,
    )  # fmt: skip


def _as_type(name: str, value: Any, kind: type) -> Any:
    if kind is tuple:
        items = [value] if isinstance(value, str) else value
        require(isinstance(items, list), f"{name} takes a list of texts, not {value!r}")
        return tuple(dict.fromkeys(_as_type(name, item, str) for item in items))
    if kind is float and type(value) is int:
        return float(value)
    expected = {int: "a whole number", float: "a number", bool: "true or false", str: "text in quotes"}[kind]
    require(type(value) is kind, f"{name} takes {expected}, not {value!r}")
    return value


def _parse_setting(text: str) -> tuple[str, Any]:
    """The value is TOML, in which text needs no quotes."""
    name, equals, value = text.partition("=")
    require(equals, f"--set takes KEY=VALUE, not {text!r}")
    try:
        return name, tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return name, value


def require(condition: object, problem: str) -> None:
    if not condition:
        raise InputError(problem)
