"""The result of annotating one input."""

from udpipe_future.treebank.formats import format_as
from udpipe_future.treebank.sentence import Sentence

TREES_SHOWN = 20


class Document(list[Sentence]):
    """A list of sentences."""

    def conllu(self) -> str:
        return "".join(format_as(sentence, "conllu") for sentence in self)

    def text(self) -> str:
        """The raw text that it came from, with all its white space."""
        from udpipe_future.treebank.spacing import original_text

        return original_text(self)

    def _repr_html_(self) -> str:
        rest = f"<p>… and {len(self) - TREES_SHOWN} more sentences</p>" if len(self) > TREES_SHOWN else ""
        return "".join(sentence._repr_html_() for sentence in self[:TREES_SHOWN]) + rest
