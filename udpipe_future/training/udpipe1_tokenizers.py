"""Training UDPipe 1's tokenizers, one for each variant, with the library `ufal.udpipe`.

The faithful presets split raw text with them, as the paper does. The other presets train our own tokenizer, in
`tokenization/`. A *variant* is one of the treebanks that share a model.
"""

import logging
from collections.abc import Sequence
from multiprocessing.pool import ThreadPool
from pathlib import Path

from udpipe_future.pipeline.model import Model
from udpipe_future.pipeline.tokenizer_model import TokenizerModel
from udpipe_future.support.child import call_in_child
from udpipe_future.support.errors import InputError, unreadable
from udpipe_future.support.files import PathLike, replacing
from udpipe_future.treebank.sentence import Sentence
from udpipe_future.treebank.spacing import original_text
from udpipe_future.treebank.udpipe1_tokenizer import UDPipe1Tokenizer, train_tokenizer

log = logging.getLogger(__name__)

NO_TOKENIZER = "none"  # Users give this to `tokenizer=`, in place of a file, for a model without a tokenizer.
UDPIPE1 = "udpipe1"  # With this, any preset trains UDPipe 1's tokenizer.

# An epoch of the library trains on 10,000 short pieces of text, however small the treebank is, and by default it runs
# up to 100 epochs. To save time, we run one epoch for every `WORDS_PER_EPOCH` training words, up to `MAX_EPOCHS`.
WORDS_PER_EPOCH = 600
MAX_EPOCHS = 30

# In "unspaced" text, such as Chinese or Vietnamese, spaces do not mark the words, so there is more to learn. We meet
# that by learning faster, and not for longer: these options set a higher rate and smaller batches than the library's.
# The rate falls during the training, and the last epoch then splits words best, so early stopping is turned off.
UNSPACED_OPTIONS = "learning_rate=0.01;learning_rate_final=0.001;batch_size=25;early_stopping=0"
# This cap is lower than `MAX_EPOCHS`, but each epoch makes more and larger updates with the options above.
MAX_UNSPACED_EPOCHS = 20

# Text counts as spaced if it meets both of these limits.
_MIN_PIECES_PER_WORD = 0.9  # Splitting the text at spaces gives at least this many pieces for each word.
_MAX_SHARE_WITH_SPACES = 0.05  # At most this share of the words has a space inside.


def read_tokenizer(path: PathLike) -> bytes:
    """Return the content of a `.udpipe` file, and refuse the file unless it holds a tokenizer."""
    with unreadable(path, "a tokenizer"):
        data = Path(path).read_bytes()
    # We load the tokenizer only as a check, which raises `InputError` for any other file. A model stores the bytes.
    UDPipe1Tokenizer(data, str(path))
    return data


def trained_tokenizer(sentences: Sequence[Sentence], dev: Sequence[Sentence] = ()) -> bytes:
    """Train a tokenizer, and return the content of its file.

    The training runs in a child process, because the library prints its own progress and cannot be interrupted.
    """
    max_epochs, options = (MAX_EPOCHS, "") if _spaces_mark_words(sentences) else (MAX_UNSPACED_EPOCHS, UNSPACED_OPTIONS)
    words = sum(len(sentence.words) for sentence in sentences)
    epochs = min(max(words // WORDS_PER_EPOCH, 1), max_epochs)
    log.info("Training a tokenizer on %s for %d epochs", sentences[0].source, epochs)
    return call_in_child(train_tokenizer, sentences, dev, f"epochs={epochs};{options}")


def tokenizers_for(
    model: Model, sentences: Sequence[Sentence], dev: Sequence[Sentence], work: Path, cores: int
) -> dict[str, TokenizerModel | bytes]:
    """Return the model's tokenizers by variant, and train one for each variant that has none.

    Each new tokenizer is also saved in the folder `work`, so that a resumed training need not train it again.
    """
    variants = model.vocabularies.variants

    def provide(variant: str) -> TokenizerModel | bytes | None:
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

    with ThreadPool(cores) as pool:  # A `ThreadPoolExecutor` would wait for its running tasks after Ctrl-C.
        return {variant: data for variant, data in zip(variants, pool.map(provide, variants), strict=True) if data}


def _spaces_mark_words(sentences: Sequence[Sentence]) -> bool:
    """Tell whether spaces stand between words. Chinese has too few of them, and Vietnamese has them inside words."""
    words = [form for sentence in sentences for form, _ in sentence.tokens() if any(map(str.isalnum, form))]
    with_spaces = sum(" " in form for form in words)
    pieces = len(original_text(sentences).split())
    return pieces >= _MIN_PIECES_PER_WORD * len(words) and with_spaces <= _MAX_SHARE_WITH_SPACES * len(words)
