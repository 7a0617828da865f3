"""Training a forward and a backward character language model on the user's own text."""

import itertools
import logging
import tempfile
import types
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from udpipe_future.support.errors import InputError
from udpipe_future.support.files import replacing
from udpipe_future.support.hardware import Hardware
from udpipe_future.support.progress import Progress, silent
from udpipe_future.support.streams import chunks

from .. import torch_runtime
from .library import FILES, import_flair

log = logging.getLogger(__name__)

SPLIT_CHARACTERS = 20_000_000  # Flair holds one split in memory.
HELD_OUT_ONE_IN, MAX_HELD_OUT_LINES = 20, 10_000
MAX_ALPHABET = 5000


@dataclass(frozen=True, kw_only=True)
class FlairSettings:
    hidden_size: int
    epochs: int
    sequence_length: int
    batch_size: int


def train_flair(
    lines: Iterable[str],
    output: Path,
    settings: FlairSettings,
    hardware: Hardware,
    progress: Progress = silent,
) -> None:
    flair, where = import_flair(hardware)
    from flair.trainers import language_model_trainer as trainers

    # The trainer refuses to use the CPU wherever this says that there is a GPU.
    trainers.cuda = types.SimpleNamespace(is_available=lambda: flair.device.type == "cuda")
    output.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=output) as name, torch_runtime.memory_errors():
        work = Path(name)
        counts, least = _write_corpus(lines, work)
        # Flair cuts each part into as many columns as a batch has.
        batch_size = min(settings.batch_size, least // 10)
        if not batch_size:
            raise InputError(f"The text is too short to learn from: it needs well over {HELD_OUT_ONE_IN} sentences")
        alphabet = flair.data.Dictionary()
        for character, _ in counts.most_common(MAX_ALPHABET):
            alphabet.add_item(character)
        for done, (file, forward) in enumerate(FILES.items()):
            log.info("Training %s on %s", file, where)
            progress("language models", done, len(FILES))
            model = flair.models.LanguageModel(alphabet, forward, hidden_size=settings.hidden_size, nlayers=1)
            trainer = trainers.LanguageModelTrainer(model, trainers.TextCorpus(work, alphabet, forward))
            trainer.train(
                work / file, sequence_length=settings.sequence_length, mini_batch_size=batch_size,
                max_epochs=settings.epochs, num_workers=0,
            )  # fmt: skip
        for file in FILES:
            with replacing(output / file) as temporary:
                (work / file / "best-lm.pt").replace(temporary)


def _write_corpus(lines: Iterable[str], folder: Path) -> tuple[Counter[str], int]:
    """In flair's layout. Returns the characters' counts, and the size of the smallest part."""
    counts, held_out, sizes = Counter[str](), list[str](), []
    numbers = itertools.count(1)

    def for_training(line: str) -> bool:
        if next(numbers) % HELD_OUT_ONE_IN or len(held_out) == MAX_HELD_OUT_LINES:
            return True
        held_out.append(line)
        return False

    (folder / "train").mkdir()
    for number, split in enumerate(chunks((line for line in lines if for_training(line)), len, SPLIT_CHARACTERS)):
        counts.update(text := "".join(split))
        sizes.append((folder / "train" / str(number)).write_text(text, encoding="utf-8"))
    sizes += [(folder / name).write_text("".join(held_out), encoding="utf-8") for name in ("valid.txt", "test.txt")]
    return counts, min(sizes)
