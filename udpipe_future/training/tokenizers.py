"""Training a model's tokenizers, one for each variant, with the library `ufal.udpipe`."""

import logging
from collections.abc import Sequence
from multiprocessing.pool import ThreadPool
from pathlib import Path

from udpipe_future.pipeline.model import Model
from udpipe_future.support.child import call_in_child
from udpipe_future.support.errors import InputError, unreadable
from udpipe_future.support.files import PathLike, replacing
from udpipe_future.treebank.sentence import Sentence
from udpipe_future.treebank.spacing import original_text
from udpipe_future.treebank.tokenizer import Tokenizer, train_tokenizer

log = logging.getLogger(__name__)

NO_TOKENIZER = "none"  # Users give this in place of a file's name.

# The library's epoch is 10,000 segments whatever the data, and it would run up to 100 of them. We allow it one
# epoch for each so many words.
WORDS_PER_EPOCH = 600
MAX_EPOCHS = 30
# Where spaces do not mark the words, there is more to learn, so we take a higher learning rate. That rate falls, and
# the last epoch then splits words best.
MAX_UNSPACED_EPOCHS = 20
UNSPACED_OPTIONS = "learning_rate=0.01;learning_rate_final=0.001;batch_size=25;early_stopping=0"


def read_tokenizer(path: PathLike) -> bytes:
    """Read a `.udpipe` file, and refuse it unless it holds a tokenizer."""
    with unreadable(path, "a tokenizer"):
        data = Path(path).read_bytes()
    Tokenizer(data, str(path))
    return data


def trained_tokenizer(sentences: Sequence[Sentence], dev: Sequence[Sentence] = ()) -> bytes:
    """Train a tokenizer. That runs in a child process, because the library prints and cannot be interrupted."""
    most, options = (MAX_EPOCHS, "") if _spaces_mark_words(sentences) else (MAX_UNSPACED_EPOCHS, UNSPACED_OPTIONS)
    words = sum(len(sentence.words) for sentence in sentences)
    epochs = min(max(words // WORDS_PER_EPOCH, 1), most)
    log.info("Training a tokenizer on %s for %d epochs", sentences[0].source, epochs)
    return call_in_child(train_tokenizer, sentences, dev, f"epochs={epochs};{options}")


def tokenizers_for(
    model: Model, sentences: Sequence[Sentence], dev: Sequence[Sentence], work: Path, cores: int
) -> dict[str, bytes]:
    """Return the model's tokenizers, with a new one for each variant that lacks it. `work` keeps them for a resume."""
    variants = model.vocabularies.variants

    def provide(variant: str) -> bytes | None:
        path = work / f"{variants.index(variant)}.udpipe"
        own = [sentence for sentence in sentences if sentence.variant == variant]
        if variant in model.tokenizers or not own:
            return model.tokenizers.get(variant)
        try:
            if not path.exists():
                data = trained_tokenizer(own, [sentence for sentence in dev if sentence.variant == variant])
                with replacing(path) as temporary:
                    temporary.write_bytes(data)
        except InputError as error:
            log.warning("%s. The model will not read raw text.", str(error).rstrip("!."))
            return None
        return path.read_bytes()

    with ThreadPool(cores) as pool:  # Unlike an executor, it does not wait after Ctrl-C.
        return {variant: data for variant, data in zip(variants, pool.map(provide, variants), strict=True) if data}


def _spaces_mark_words(sentences: Sequence[Sentence]) -> bool:
    """Tell whether spaces stand between words. Chinese has too few of them, and Vietnamese has them inside words."""
    words = [form for sentence in sentences for form, _ in sentence.tokens() if any(map(str.isalnum, form))]
    with_spaces = sum(" " in form for form in words)
    return len(original_text(sentences).split()) >= 0.9 * len(words) and with_spaces <= 0.05 * len(words)
