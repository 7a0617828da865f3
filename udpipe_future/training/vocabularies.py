"""Building the vocabularies of a model from its training data, or extending those of a model that is fine-tuned.

*Gold* sentences come from treebanks, and *silver* ones from text that another model has annotated. A *variant* is one
of the treebanks that share a model, and its *inventory* has the classes that it may predict.
"""

import dataclasses
import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from udpipe_future.features import lemma_rules
from udpipe_future.features.inventory import UNKNOWN_VARIANT, WHOLE_FORM, Inventory
from udpipe_future.features.vocabulary import UNKNOWN, Vocabularies
from udpipe_future.training.examples import upper_cased
from udpipe_future.training.presets import Preset
from udpipe_future.treebank.outputs import LEMMAS, Output, output_named
from udpipe_future.treebank.sentence import EMPTY, Sentence
from udpipe_future.treebank.spans import OUTSIDE, are_bio, may_follow, spans_of
from udpipe_future.treebank.typography import plain

# The unknown variant chooses among this many of an output's most frequent classes, since each costs time for every
# word. Its lemma rules have no such limit, because a word's form already excludes most of them.
MAX_UNKNOWN_CLASSES = 3000
# If more spans than this share begin with `I`, that is the data's own scheme (IOB1), and not a slip of its annotators.
MAX_ILL_FORMED_SPANS = 0.1


def vocabularies_for(
    preset: Preset,
    gold: Sequence[Sentence],
    silver: Sequence[Sentence],
    *,
    partial: bool,
    initial: Vocabularies | None,
    parents: Mapping[str, str],
) -> Vocabularies:
    """Number the training data. The classes come from the gold data alone, and the forms from the silver data too.

    In fine-tuning, `parents` has for each new variant the variant of the `initial` vocabularies that it starts from.
    """
    network, config = preset.network, preset.training
    vocabularies = initial or Vocabularies(plain_forms=not preset.faithful, keeps_case=not preset.faithful)
    # An inventory matches the affixes of a rule literally, so a rule would gain nothing by copying characters.
    if not initial and not network.class_dim:
        vocabularies = vocabularies.with_best_copying(gold, partial)

    def as_shown() -> Iterator[Sentence]:
        """Yield the gold sentences in all the ways that training shows them, each of which needs its lemma rules."""
        return itertools.chain(gold, map(upper_cased, gold) if config.upper_case else ())

    vocabularies = vocabularies.with_classes(as_shown(), network.outputs, partial, config.max_lemma_rules)
    vocabularies = vocabularies.with_forms(gold, config.min_form_count)
    if silver:
        vocabularies = vocabularies.with_forms(itertools.chain(gold, silver), config.min_form_count)
    if config.upper_case:
        capitals = "".join(vocabularies.characters.real_values).upper()
        vocabularies = dataclasses.replace(vocabularies, characters=vocabularies.characters.extended(capitals))
    if config.variant_dropout and not initial:
        vocabularies = vocabularies.with_variants([UNKNOWN_VARIANT])
    if vocabularies.plain_forms:
        quotes = vocabularies.lemma_quotes | _lemma_quotes(gold)
        vocabularies = dataclasses.replace(vocabularies, lemma_quotes=quotes)
    new_outputs = [output for output in network.further_outputs if not initial or output.name not in initial.classes]
    bio_outputs = tuple(output.name for output in new_outputs if _is_bio(output, vocabularies, gold))
    vocabularies = dataclasses.replace(vocabularies, bio_outputs=vocabularies.bio_outputs + bio_outputs)
    if network.class_dim:
        inventories = _inventories(vocabularies, as_shown(), network.limited_outputs, parents)
        vocabularies = dataclasses.replace(vocabularies, inventories=inventories)
        for name in network.limited_outputs:
            if name != LEMMAS.name:
                vocabularies = _blank_where_unlearned(vocabularies, name)
    return vocabularies


def _blank_where_unlearned(vocabularies: Vocabularies, name: str) -> Vocabularies:
    """Let each variant that has no classes of this output predict `_`. Fine-tuning may add an output for only some."""
    lacking = {variant: each for variant, each in vocabularies.inventories.items() if name not in each.classes}
    if not lacking:
        return vocabularies
    classes = vocabularies.classes[name].extended([EMPTY])
    blank = {
        variant: dataclasses.replace(each, classes=each.classes | {name: [classes.id(EMPTY)]})
        for variant, each in lacking.items()
    }
    return dataclasses.replace(
        vocabularies, classes=vocabularies.classes | {name: classes}, inventories=vocabularies.inventories | blank
    )


def _is_bio(output: Output, vocabularies: Vocabularies, sentences: Iterable[Sentence]) -> bool:
    """Tell whether the output has BIO labels, and nearly all of its spans are well formed."""
    if not are_bio(vocabularies.classes[output.name].real_values):
        return False
    spans = ill_formed = 0
    for sentence in sentences:
        labels = output.read_all(sentence.words)
        spans += len(spans_of(labels))
        ill_formed += sum(not may_follow(*pair) for pair in itertools.pairwise([OUTSIDE, *labels]))
    return ill_formed <= MAX_ILL_FORMED_SPANS * spans


def _lemma_quotes(sentences: Iterable[Sentence]) -> dict[str, dict[str, str]]:
    """Find out how each variant most often spells a form's quote or apostrophe in its lemma; see `Vocabularies`."""
    counts: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)  # The key is a variant and a form's character.
    for sentence in sentences:
        for word in sentence.words:
            if not word.form.isalpha():
                in_form, in_lemma = ([c for c in text if plain(c) in ("'", '"')] for text in (word.form, word.lemma))
                for written, spelled in zip(in_form, in_lemma, strict=False):
                    if plain(written) == plain(spelled):
                        counts[sentence.variant, written][spelled] += 1
    quotes: dict[str, dict[str, str]] = defaultdict(dict)
    for (variant, written), spellings in counts.items():
        [(spelled, _)] = spellings.most_common(1)
        if spelled != plain(spelled):
            quotes[variant][written] = spelled
    return quotes


_Rule = tuple[str, str, int]  # The prefix and the suffix that a lemma rule deletes from some form, and the rule's id.


def _inventories(
    vocabularies: Vocabularies, sentences: Iterable[Sentence], outputs: Sequence[str], parents: Mapping[str, str]
) -> dict[str, Inventory]:
    """Give each variant the classes that its sentences have, besides those that it or its parent had before."""
    tags = [name for name in outputs if name != LEMMAS.name]
    counts: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)  # The key is a variant and an output.
    pairs: dict[str, set[tuple[str, str]]] = defaultdict(set)  # Each variant's forms with their lemmas.
    for sentence in sentences:
        for name in tags:
            counts[sentence.variant, name].update(output_named(name).read_all(sentence.words))
        # A missing lemma is not worth learning. A word without any candidate gets its form as its lemma.
        pairs[sentence.variant].update((word.form, word.lemma) for word in sentence.words if word.lemma != EMPTY)

    inventories = dict(vocabularies.inventories)
    all_rules: list[_Rule] = []
    for variant, own_pairs in pairs.items():
        rules = set(_rules_of(own_pairs, vocabularies))
        classes = {name: vocabularies.classes[name].ids(counts[variant, name]) for name in tags}
        inventories[variant] = _extended(inventories.get(parents.get(variant, variant), Inventory()), classes, rules)
        all_rules += rules
    if UNKNOWN_VARIANT in vocabularies.variants and UNKNOWN_VARIANT not in vocabularies.inventories:
        classes = {}
        for name in tags:
            total = sum((counts[variant, name] for variant in pairs), Counter[str]())
            classes[name] = vocabularies.classes[name].ids(value for value, _ in total.most_common(MAX_UNKNOWN_CLASSES))
        inventories[UNKNOWN_VARIANT] = _extended(Inventory(), classes, all_rules)
    return inventories


def _rules_of(pairs: Iterable[tuple[str, str]], vocabularies: Vocabularies) -> Iterator[_Rule]:
    """Yield the rule of each form and lemma, unless it was too rare to become a class."""
    for form, lemma in pairs:
        text = vocabularies.lemma_rule(form, lemma)
        number = vocabularies.classes[LEMMAS.name].id(text)
        rule = lemma_rules.parse(text)
        if rule and number != UNKNOWN:
            lower = vocabularies.normalize(form).lower()
            if rule.absolute is None:
                yield lower[: rule.prefix_length], lower[len(lower) - rule.suffix_length :], number
            else:
                yield WHOLE_FORM, lower, number


def _extended(inventory: Inventory, classes: Mapping[str, Iterable[int]], rules: Iterable[_Rule]) -> Inventory:
    """Return an inventory that also has these classes and rules."""
    known = {
        (prefix, suffix, number)
        for prefix, by_suffix in inventory.rules.items()
        for suffix, numbers in by_suffix.items()
        for number in numbers
    }
    filed: dict[str, dict[str, list[int]]] = {}
    for prefix, suffix, number in sorted(known.union(rules)):
        filed.setdefault(prefix, {}).setdefault(suffix, []).append(number)
    # A gap in partial annotation has the id `UNKNOWN`.
    ids = {name: sorted({*inventory.classes.get(name, ()), *new} - {UNKNOWN}) for name, new in classes.items()}
    return Inventory(classes=ids, rules=filed, lemmas=inventory.lemmas)
