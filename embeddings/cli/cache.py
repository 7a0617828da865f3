"""The commands `cache show`, `cache list` and `cache clear`.

A cache is an NPZ file with the contextual vectors, such as BERT's, of all words in one CoNLL-U file. The command
`embed` writes caches where the user says, and `train --contextual` keeps its own in the user's cache folder.
"""

from pathlib import Path
from typing import Annotated

import typer

from udpipe_future.cli.options import Encoding
from udpipe_future.support.errors import InputError

app = typer.Typer(help="Look into caches, and manage the cache folder.", no_args_is_help=True)


@app.command()
def show(
    npz: Annotated[Path, typer.Argument(metavar="NPZ", help="A file of contextual vectors, such as `embed` writes.")],
    file: Annotated[str | None, typer.Argument(metavar="[FILE]", help="Check that it fits this CoNLL-U file.")] = None,
    encoding: Encoding = "utf-8",
) -> None:
    """Read a whole cache, say what it holds, and check it against a file."""
    from udpipe_future.features.contextual.cache import Cache
    from udpipe_future.treebank.conllu import read_conllu

    with Cache(npz) as cache:
        members = [(len(vectors), str(vectors.dtype)) for vectors in map(cache.__getitem__, range(len(cache)))]
        print(f"embedder:  {cache.record}\nmade for:  {cache.source or 'not recorded'}")
        print(f"sentences: {len(cache)}\nwords:     {sum(words for words, _ in members)}")
        print(f"vectors:   {cache.record.dim} wide, {', '.join(sorted({dtype for _, dtype in members}))}")
        if file:
            cache.require_made_for(read_conllu(file, encoding), file)
            # A cache from the original programs names no embedder, and has no hashes of its sentences.
            print(f"It fits {file}" + ("." if cache.record.kind else ", as far as its shapes can tell."))


@app.command("list")
def list_() -> None:
    """List the caches that `train --contextual` has made, least recently used first."""
    from udpipe_future.features.contextual.cache import Cache
    from udpipe_future.features.contextual.store import cached_files, cap_in_bytes, user_folder

    sizes = {path: path.stat().st_size for path in cached_files()}
    for path, size in sizes.items():
        try:
            with Cache(path) as cache:
                print(f"{size / 1e6:9.1f} MB  {path.name}  {cache.record}")
        except InputError as error:
            print(f"{size / 1e6:9.1f} MB  {error}")
    print(f"{sum(sizes.values()) / 1e9:.2f} of at most {cap_in_bytes() / 1e9:g} GB in {user_folder('vectors')}")


@app.command()
def clear() -> None:
    """Delete the caches that `train --contextual` has made, except those that a running job uses."""
    from udpipe_future.features.contextual.store import cached_files, prune

    print(f"Deleted {len(prune(0))}; {len(cached_files())} are in use.")
