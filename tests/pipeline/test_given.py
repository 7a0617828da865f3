"""What becomes of the annotation that the input already has."""

import pytest

from udpipe_future import read
from udpipe_future.treebank.conllu import parse_conllu

FINISHED = """\
# sent_id = 1
1 The the DET DT Definite=Def 2 det 2:det _
2 dog dog NOUN _ Number=Sing 4 nmod:poss 4:nmod:poss _
3 sleeps 's PART POS _ 2 case 2:case _
4 cat cat NOUN NN Number=Sing 0 root 0:root|4.1:nsubj _
4.1 waits wait VERB VBZ _ _ _ 4:conj _
5 dog _ X GW _ 4 goeswith 4:goeswith _

# sent_id = 2
1 dog dog INTJ UH _ 0 root 0:root _

"""


def conllu(text):
    return "".join(line if line[0] == "#" else line.replace(" ", "\t") for line in text.splitlines(keepends=True))


@pytest.fixture
def finished():
    return parse_conllu(conllu(FINISHED))


def test_the_enhanced_graph_goes_with_the_old_tree(nlp, finished):
    for options in ({}, {"tag": False}):
        result = nlp(finished, **options)
        assert {word.deps for sentence in result for word in sentence.words} == {"_"}
        assert "4.1" not in result.conllu()


@pytest.mark.parametrize("options", [{"parse": False}, {"keep_given": True}, {"decoding": "original"}], ids=str)
def test_some_options_keep_the_enhanced_graph(nlp, finished, options):
    result = nlp(finished, **options)
    assert result[0].words[3].deps == "0:root|4.1:nsubj"
    assert "\n4.1\twaits\t" in result.conllu()


def test_keep_given_leaves_finished_sentences_unchanged(nlp, finished):
    assert nlp(finished, keep_given=True).conllu() == conllu(FINISHED)


def test_keep_given_leaves_a_real_treebank_unchanged(nlp, shared):
    gold = read(shared / "ud/2.16/UD_English-EWT/en_ewt-ud-dev.conllu")
    results = nlp(gold, keep_given=True)
    assert [given.comment("sent_id") for given, result in zip(gold, results, strict=True) if given != result] == []


def test_keep_given_parses_a_tagged_sentence_without_adding_features(nlp, finished):
    for word in finished[0].words:
        word.head, word.deprel = None, "_"
    [result] = nlp(finished[0], keep_given=True)
    assert [word.feats for word in result.words] == [word.feats for word in finished[0].words]
    assert all(word.head is not None for word in result.words)


def test_keep_given_fills_the_features_of_a_sentence_with_only_upos(nlp):
    [expected] = nlp("The dog sleeps.")
    given = expected.blanked()
    for word, tagged in zip(given.words, expected.words, strict=True):
        word.upos = tagged.upos
    assert nlp(given, keep_given=True)[0].words == expected.words
    assert expected.words[1].feats != "_"


def test_keep_given_fills_a_lemma_that_was_deleted(nlp, finished):
    finished[0].words[1].lemma = "_"
    assert nlp(finished, keep_given=True)[0].words[1].lemma == "dog"


def test_a_confidence_goes_with_its_value(nlp):
    once = parse_conllu(nlp("The dog sleeps.", confidence=True).conllu())
    assert "XposConf" in once[0].words[2].misc
    assert nlp(once)[0].words[2].misc == "SpaceAfter=No"
    keys = [item.partition("=")[0] for item in nlp(once, parse=False)[0].words[2].misc.split("|")]
    assert keys == ["SpaceAfter", "HeadConf", "DeprelConf"]
    assert nlp(once, keep_given=True) == once


def test_the_name_of_an_earlier_model_goes_with_its_annotation(nlp):
    comments = "# generator = UDPipe 2\n# udpipe_model = other\n# udpipe_model_licence = CC BY-NC-SA\n"
    given = parse_conllu(comments + conllu(FINISHED))
    assert nlp(given).conllu().startswith("# sent_id = 1\n")
    assert nlp(given, keep_given=True).conllu().startswith(comments)
