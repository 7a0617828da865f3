from udpipe_future.treebank.drawing import draw_tree
from udpipe_future.treebank.sentence import Sentence, Word
from udpipe_future.treebank.svg import Tree, trees_svg


def test_a_tree_in_the_terminal():
    words = [
        Word(1, "狗", head=2, deprel="nsubj"),
        Word(2, "\x1b[", head=0, deprel="root"),
        Word(3, ".", head=2, deprel="punct"),
    ]
    assert draw_tree(Sentence(words)).splitlines() == [
        "  ╭─▶ 狗  nsubj  _  _",
        "╶─┼─▶ \ufffd[  root   _  _",
        "  ╰─▶ .   punct  _  _",
    ]


def test_hebrew_is_drawn_from_the_right():
    def first_is_left(forms):
        svg = trees_svg(Tree(Sentence.from_forms(forms).words))
        first, second = (
            float(svg[: svg.index(f">{form}<")].rpartition('<text x="')[2].partition('"')[0]) for form in forms
        )
        return first < second

    assert first_is_left(["one", "two"])
    assert not first_is_left(["אחת", "שתיים"])
