import pytest

from udpipe_future.treebank.checks import tree_problems
from udpipe_future.treebank.sentence import Sentence, Word


def with_heads(*heads):
    return Sentence([Word(number, "a", head=head) for number, head in enumerate(heads, 1)])


@pytest.mark.parametrize(
    ("heads", "message"),
    [((2, 1, 0), "cycle"), ((0, 2), "own head"), ((0, 0), "one root"), ((0, 3), "has 2 words")],
)
def test_heads_that_allow_no_tree(heads, message):
    [problem] = tree_problems(with_heads(*heads))
    assert message in problem


def test_missing_heads_are_allowed_and_several_roots_on_request():
    assert not list(tree_problems(with_heads(None, 1, None)))
    assert not list(tree_problems(with_heads(0, 0), single_root=False))


def test_check_lists_every_problem_with_its_place(cli, shared):
    path = shared / "cases/bad-training.conllu"
    status, out, _ = cli("check", path)
    places = [(6, "cycle"), (11, "far-head"), (15, "nine-columns"), (19, "id-gap")]
    assert status == 1
    assert [line.split("): ")[0] for line in out.splitlines()] == [f"{path}:{n} (sent_id {s}" for n, s in places]


def test_check_passes_what_we_can_use(cli, shared):
    status, out, _ = cli("check", shared / "cases/keep-structure.conllu", shared / "cases/partial.conllu")
    assert status == 0
    assert out == ""


def test_several_roots_name_the_option_that_allows_them(cli, tmp_path):
    (tmp_path / "roots").write_text("".join(f"{number}\ta\t_\t_\t_\t_\t0\tROOT\t_\t_\n" for number in (1, 2)))
    status, out, _ = cli("check", tmp_path / "roots")
    assert status == 1
    assert "--single_root 0" in out
    assert cli("check", tmp_path / "roots", "--single_root", 0).status == 0


def test_check_goes_on_after_a_missing_file(cli, shared):
    status, out, _ = cli("check", "missing.conllu", shared / "cases/bad-spaces.conllu")
    assert status == 1
    assert "missing.conllu: No such file" in out
    assert "bad-spaces.conllu:3 (sent_id 1)" in out
