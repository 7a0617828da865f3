"""Training a forward and a backward character language model on the user's own text, with flair."""

import logging
import tempfile
import types
from collections import Counter
from collections.abc import Iterable, Iterator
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

SPLIT_CHARACTERS = 20_000_000  # The training text is stored in files of this size, and flair holds one in memory.
HELD_OUT_ONE_IN = 20  # One line in this many is kept out of training, so that flair can choose the best epoch.
MAX_HELD_OUT_LINES = 10_000
MAX_ALPHABET = 5000  # Only this many of the commonest characters get an embedding. The others count as unknown.


@dataclass(frozen=True, kw_only=True)
class FlairSettings:
    """The size of each language model, and how it is trained. `vectors train-flair --help` explains the fields."""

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
    """Train the two models on lines of words separated by spaces, and save them in the folder `output`."""
    flair, where = import_flair(hardware)
    from flair.trainers import language_model_trainer as trainers

    # flair's trainer refuses to use the CPU if it finds a GPU, so we let it find only the device that was chosen.
    trainers.cuda = types.SimpleNamespace(is_available=lambda: flair.device.type == "cuda")
    output.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=output) as name, torch_runtime.memory_errors():
        work = Path(name)
        counts, smallest_file = _write_corpus(lines, work)
        # flair cuts each file into as many sequences as a batch has, and each should keep at least ten characters.
        batch_size = min(settings.batch_size, smallest_file // 10)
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
                work / file,
                sequence_length=settings.sequence_length,
                mini_batch_size=batch_size,
                max_epochs=settings.epochs,
                num_workers=0,
            )
        for file in FILES:
            with replacing(output / file) as temporary:
                (work / file / "best-lm.pt").replace(temporary)


def _write_corpus(lines: Iterable[str], folder: Path) -> tuple[Counter[str], int]:
    """Write the text as flair expects it: a folder `train` of numbered files, `valid.txt` and `test.txt`.

    Return how often each character occurs in the training text, and the number of characters in the smallest file.
    """
    counts = Counter[str]()
    held_out: list[str] = []
    sizes = []

    def training_lines() -> Iterator[str]:
        for number, line in enumerate(lines, 1):
            if number % HELD_OUT_ONE_IN or len(held_out) == MAX_HELD_OUT_LINES:
                yield line
            else:
                held_out.append(line)

    (folder / "train").mkdir()
    for number, split in enumerate(chunks(training_lines(), len, SPLIT_CHARACTERS)):
        text = "".join(split)
        counts.update(text)
        sizes.append((folder / "train" / str(number)).write_text(text, encoding="utf-8"))
    sizes += [(folder / name).write_text("".join(held_out), encoding="utf-8") for name in ("valid.txt", "test.txt")]
    return counts, min(sizes)
