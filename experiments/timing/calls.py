"""This program calls the Python interface, so that `benchmark` can time it like any other command.

Its arguments are `call` or `pipe`, a model, an input file, and the number of threads. `call` annotates a raw text in
one call, and `pipe` streams the sentences of a CoNLL-U file through the model.
"""

import sys
from pathlib import Path

import udpipe_future

if __name__ == "__main__":
    task, model, path, threads = sys.argv[1:]
    nlp = udpipe_future.load(model, threads=int(threads))
    if task == "pipe":
        list(nlp.pipe(udpipe_future.read(path)))
    else:
        nlp(Path(path).read_text(encoding="utf-8")).conllu()
