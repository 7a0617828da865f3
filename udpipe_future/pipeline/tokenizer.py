"""Running our tokenizer: from paragraphs to windows of characters, through the network, and on to tokens.

`features/text/` prepares the network's inputs, and `decoding/boundaries.py` chooses where tokens and sentences end.
"""

import itertools
import weakref
from collections.abc import MutableMapping, Sequence

import numpy as np

from udpipe_future.decoding.boundaries import Boundary, best_boundaries
from udpipe_future.decoding.decoder import average
from udpipe_future.features.arrays import Floats, Ints
from udpipe_future.features.contextual.embedder import Embedder, embed_rounded
from udpipe_future.features.contextual.subwords import SubwordEmbedder
from udpipe_future.features.text.batches import tokenizer_inputs
from udpipe_future.features.text.characters import PARAGRAPH_SEPARATOR, VISIBLE, Characters
from udpipe_future.features.text.expansions import expanded
from udpipe_future.features.text.ngrams import ngram_hashes
from udpipe_future.features.text.windows import rows_of, windows_of
from udpipe_future.network.parts import require_fitting_weights
from udpipe_future.network.tokenizer_config import BOUNDARIES, EDITS
from udpipe_future.pipeline.tokenizer_model import TokenizerModel
from udpipe_future.runtime.graph import Graph
from udpipe_future.support.streams import chunks
from udpipe_future.treebank.tokenizer import Sentences, Token

BATCH_CHARACTERS = 3000  # The states of this many characters stay in the processor's cache.
MAX_SENTENCE_WORDS = 500  # If the network finds no end, a sentence is cut here, since its parsing takes quadratic time.
MAX_MULTIWORD_CHARACTERS = 100  # A longer token is not expanded.


# The variants that share a network also share its started graph, for as long as the model is in use.
_graphs: MutableMapping[TokenizerModel, Graph] = weakref.WeakKeyDictionary()


class NeuralTokenizer:
    """Our tokenizer for one variant. It implements `treebank.tokenizer.Tokenizer`, and runs in ONNX Runtime.

    `embedders` are the contextual inputs that the tokenizer's configuration names. Errors call the model `name`.
    """

    visible = VISIBLE

    def __init__(self, model: TokenizerModel, variant: str, embedders: Sequence[Embedder], name: str) -> None:
        self._model = model
        self._variant = variant
        if model not in _graphs:
            graph = Graph(model.graph, f"The tokenizer graph of {name}")
            require_fitting_weights(model.weights, graph.weight_shapes)
            graph.start(model.weights)
            _graphs[model] = graph
        self._graph = _graphs[model]
        self._embedders = [SubwordEmbedder(embedder, model.config.encoder_layers) for embedder in embedders]

    def split(self, paragraphs: Sequence[str]) -> list[Sentences]:
        """Return the sentences of each paragraph."""
        text = PARAGRAPH_SEPARATOR.join(paragraphs)
        results: list[Sentences] = [[] for _ in paragraphs]
        characters = Characters.of(text)
        if not len(characters):
            return results
        log_probs, edit_ids = self._classify(characters)
        boundaries = best_boundaries(text, characters, log_probs, self._model.spaces_in_tokens[self._variant])

        # These are the first and the last character of each token, and then the paragraph that it is in.
        lasts = np.flatnonzero(boundaries)
        firsts = np.concatenate([[0], lasts[:-1] + 1])
        paragraph_starts = np.cumsum([0, *(len(paragraph) + 1 for paragraph in paragraphs)])
        numbers = np.searchsorted(paragraph_starts, characters.starts[firsts], side="right") - 1
        starts = (characters.starts[firsts] - paragraph_starts[numbers]).tolist()
        ends = (characters.ends[lasts] - paragraph_starts[numbers]).tolist()
        tokens = list(map(Token, starts, ends, self._words(characters, firsts, lasts, edit_ids)))

        sentence_ends = np.flatnonzero(boundaries[lasts] == Boundary.SENTENCE) + 1
        for start, end in itertools.pairwise([0, *sentence_ends.tolist()]):
            results[numbers[start]] += _within_limit(tokens[start:end])
        return results

    def _classify(self, characters: Characters) -> tuple[Floats, Ints]:
        """Return each character's scores of the boundaries, [characters, 3], and the id of its best edit."""
        model = self._model
        ngram_ids = model.ngrams.ids(ngram_hashes(characters))
        windows = windows_of(characters, model.config.core, model.config.margin)
        texts = [characters.forms(each.start, each.end) for each in windows] if self._embedders else []
        subwords = [embed_rounded(embedder, texts) for embedder in self._embedders]
        log_probs = []
        edit_ids = []
        for batch in chunks(range(len(windows)), lambda i: windows[i].end - windows[i].start, BATCH_CHARACTERS):
            part = slice(batch[0], batch[-1] + 1)
            lengths, indices, is_core = rows_of(windows[part])
            variant_ids = np.full(len(batch), model.variants.index(self._variant))
            batch_subwords = [by_window[part] for by_window in subwords]
            inputs = tokenizer_inputs(ngram_ids[indices], lengths, variant_ids, batch_subwords)
            # An ensemble's outputs have the characters of one member after another.
            members = model.config.members
            rows = members * len(indices)
            outputs = self._graph.run(inputs, {BOUNDARIES: (rows, len(Boundary)), EDITS: (rows, len(model.edits))})
            boundaries, edits = (outputs[name].reshape(members, len(indices), -1) for name in (BOUNDARIES, EDITS))
            log_probs.append(average(list(boundaries))[is_core])
            # The edit with the highest sum of the members' log-probabilities wins.
            edit_ids.append(edits.sum(axis=0).argmax(axis=1)[is_core])
        return np.concatenate(log_probs), np.concatenate(edit_ids)

    def _words(self, characters: Characters, firsts: Ints, lasts: Ints, edit_ids: Ints) -> list[tuple[str, ...]]:
        """Return, for each token, the words that it expands to. An ordinary token has none."""
        words: list[tuple[str, ...]] = [()] * len(firsts)
        is_edited = np.add.reduceat(edit_ids, firsts) > 0
        for token in np.flatnonzero(is_edited & (lasts - firsts < MAX_MULTIWORD_CHARACTERS)).tolist():
            first, end = firsts[token], lasts[token] + 1
            form = characters.text(first, end)
            if " " not in form:  # UD allows no space in a multiword token.
                words[token] = expanded(form, [self._model.edits[number] for number in edit_ids[first:end]])
        return words


def _within_limit(tokens: list[Token]) -> Sentences:
    """Return the tokens as one sentence, or as several if they have too many words."""
    if tokens[-1].end - tokens[0].start < MAX_SENTENCE_WORDS:  # Counting the words of every sentence would be slow.
        return [tokens]
    return list(chunks(tokens, lambda token: len(token.words) or 1, MAX_SENTENCE_WORDS))
