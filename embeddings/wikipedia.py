"""The running text of a Wikipedia dump, streamed."""

import re
from collections.abc import Iterator

from xopen import xopen

from udpipe_future.support.errors import needs_extra, unreadable
from udpipe_future.support.files import PathLike

ARTICLES = 0  # The namespace.
_NOT_PROSE = ("ref", "table", "gallery", "math", "timeline", "syntaxhighlight")


def paragraphs(path: PathLike) -> Iterator[str]:
    with needs_extra("fasttext"):
        import mwparserfromhell
        import mwxml

    with unreadable(path, "a Wikipedia dump in XML"), xopen(path, "rb", threads=0) as stream:
        dump = mwxml.Dump.from_file(stream)
        # Links into other namespaces are pictures and categories. The English names work in every language.
        prefixes = {"file", "image", "category"} | {
            each.name.lower() for each in dump.site_info.namespaces or () if each.name
        }
        for page in dump.pages:
            if page.namespace != ARTICLES or page.redirect:
                continue
            code = mwparserfromhell.parse([revision.text or "" for revision in page][-1])
            for node in code.filter(forcetype=(mwparserfromhell.nodes.Tag, mwparserfromhell.nodes.Wikilink)):
                if isinstance(node, mwparserfromhell.nodes.Tag):
                    node.contents = "" if str(node.tag).lower() in _NOT_PROSE else node.contents
                elif ":" in node.title and str(node.title).partition(":")[0].strip().lower() in prefixes:
                    node.text = " "
            yield from filter(None, map(str.strip, re.split("\n+", code.strip_code())))
