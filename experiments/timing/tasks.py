"""These are the command lines that `benchmark` times. The names in braces are filled in for each run."""

import shlex
import sys

_PROGRAM = f"{shlex.quote(sys.executable)} -m udpipe_future"
_CALLS = f"{shlex.quote(sys.executable)} -m {__package__}.calls"
# These options make `train` read its data exactly once, with the paper's network and without training a tokenizer.
_ONE_PASS = "--preset paper --tokenizer none --epochs 1:1e-3 --min_epoch_batches 1"

TASKS = {
    "check": _PROGRAM + " check {input}",
    "evaluate": _PROGRAM + " evaluate {input} {input}",
    "train": _PROGRAM + " train {work}/model --train {input} --threads {threads} " + _ONE_PASS,
    "embed": _PROGRAM + " embed {embedder} {input} -o {work}/output.npz --threads {threads}",
    "predict": _PROGRAM + " predict {model} {input} -o {work}/output --threads {threads}",
    "text": _PROGRAM + " predict {model} {text} -o {work}/output --threads {threads}",
    "call": _CALLS + " call {model} {text} {threads}",
    "pipe": _CALLS + " pipe {model} {input} {threads}",
}
# These options are added if the user gives `--cache`, a file of precomputed contextual vectors.
CACHE_OPTIONS = {"train": " --train-cache {cache}", "predict": " --cache {cache}"}
