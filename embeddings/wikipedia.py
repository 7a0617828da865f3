"""Reading the running text of a Wikipedia dump, one article at a time, as a corpus for FastText or Flair."""

import re
from collections.abc import Iterator

from xopen import xopen

from udpipe_future.support.errors import needs_extra, unreadable
from udpipe_future.support.files import PathLike

ARTICLE_NAMESPACE = 0  # Wikipedia keeps talk pages, templates and the like in other namespaces.
_TAGS_WITHOUT_PROSE = ("ref", "table", "gallery", "math", "timeline", "syntaxhighlight")


def paragraphs(path: PathLike) -> Iterator[str]:
    """Yield the paragraphs of all articles, without markup, references, tables and pictures."""
    with needs_extra("fasttext"):
        import mwxml
        from mwparserfromhell import nodes, parse

    with unreadable(path, "a Wikipedia dump in XML"), xopen(path, "rb", threads=0) as stream:
        dump = mwxml.Dump.from_file(stream)
        # Links into other namespaces are pictures and categories. The English names work in every language.
        namespaces = {"file", "image", "category"}
        namespaces |= {each.name.lower() for each in dump.site_info.namespaces or () if each.name}
        for page in dump.pages:
            if page.namespace != ARTICLE_NAMESPACE or page.redirect:
                continue
            markup = parse([revision.text or "" for revision in page][-1])  # The last revision is the newest.
            for node in markup.filter(forcetype=(nodes.Tag, nodes.Wikilink)):
                if isinstance(node, nodes.Tag):
                    if str(node.tag).lower() in _TAGS_WITHOUT_PROSE:
                        node.contents = ""
                elif ":" in node.title and str(node.title).partition(":")[0].strip().lower() in namespaces:
                    node.text = " "
            yield from filter(None, map(str.strip, re.split("\n+", markup.strip_code())))
