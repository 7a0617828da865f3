"""Giving a model its tokenizers, one for each variant."""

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

NO_TOKENIZER = "none"
# The library's epoch is 10,000 segments whatever the data, and it would run up to 100.
WORDS_PER_EPOCH, MAX_EPOCHS, MAX_FASTER_EPOCHS = 600, 30, 20
# Where spaces do not mark the words, there is more to learn than the library's own rate gets through in that time.
# With a falling rate the last epoch has the best words.
FASTER = "learning_rate=0.01;learning_rate_final=0.001;batch_size=25;early_stopping=0"


def read_tokenizer(path: PathLike) -> bytes:
    with unreadable(path, "a tokenizer"):
        data = Path(path).read_bytes()
    Tokenizer(data, str(path))
    return data


def trained_tokenizer(sentences: Sequence[Sentence], dev: Sequence[Sentence] = ()) -> bytes:
    """In a child process, because the library prints and cannot be interrupted."""
    most, options = (MAX_EPOCHS, "") if _spaces_mark_words(sentences) else (MAX_FASTER_EPOCHS, FASTER)
    epochs = min(max(sum(len(sentence.words) for sentence in sentences) // WORDS_PER_EPOCH, 1), most)
    log.info("Training a tokenizer on %s for %d epochs", sentences[0].source, epochs)
    return call_in_child(train_tokenizer, sentences, dev, f"epochs={epochs};{options}")


def tokenizers_for(
    model: Model, choice: bytes | None, sentences: Sequence[Sentence], dev: Sequence[Sentence], work: Path
) -> dict[str, bytes]:
    """The user's choice, else the initial model's, else new ones, which `work` keeps for a resumed run."""
    variants = model.vocabularies.variants
    if choice:
        return dict.fromkeys(variants, choice)

    def provide(variant: str) -> bytes | None:
        path = work / f"{variants.index(variant)}.udpipe"
        own = [sentence for sentence in sentences if sentence.variant == variant]
        if variant in model.tokenizers or not own:
            return model.tokenizers.get(variant)
        try:
            if not path.exists():
                with replacing(path) as temporary:
                    temporary.write_bytes(trained_tokenizer(own, [s for s in dev if s.variant == variant]))
        except InputError as error:
            log.warning("%s. The model will not read raw text.", str(error).rstrip("!."))
            return None
        return path.read_bytes()

    with ThreadPool(model.hardware.cores) as pool:  # Unlike an executor, it does not wait after Ctrl-C.
        return {variant: data for variant, data in zip(variants, pool.map(provide, variants), strict=True) if data}


def _spaces_mark_words(sentences: Sequence[Sentence]) -> bool:
    """False for Chinese, which has too few spaces, and for Vietnamese, which has too many."""
    words = [form for sentence in sentences for form, _ in sentence.tokens() if any(map(str.isalnum, form))]
    with_spaces = sum(" " in form for form in words)
    return len(original_text(sentences).split()) >= 0.9 * len(words) and with_spaces <= 0.05 * len(words)
