"""What `benchmark` can time: a command line for each command and public function. `inputs` fills its braces."""

import shlex
import sys

_PYTHON = shlex.quote(sys.executable)
_COMPUTING = {
    "train": "train {work}/model --train {input} --preset paper --tokenizer none --epochs 1:1e-3 --min_epoch_batches 1",
    "predict": "predict {model} {input} -o {work}/output",
    "text": "predict {model} {text} -o {work}/output",
    "embed": "embed {embedder} {input} -o {work}/output.npz",
    "udpipe2": "udpipe2 {model} --predict --predict_input {input} --predict_output {work}/output",
    "ud_parser": "ud_parser {base} --checkpoint {model} --predict --predict_input {input} --predict_output {work}/out",
    "import": "import {original} {work}/model",
    "fasttext": "vectors train {input} --tokenizer none --min-count 1 --buckets 20000 -o {work}/output.npz",
    "flair": "vectors train-flair {padded} --tokenizer none --hidden-size 64 --epochs 1 -o {work}/output",
    "experiment": "experiment run {recipe} --data {work} --work {work}/runs",
    "shards": "experiment annotate {model} {input} -o {work}/output",
}
_OTHERS = {
    "help": "--help",
    "demo": "demo",
    "check": "check {input}",
    "evaluate": "evaluate {input} {changed}",
    "compare": "compare {input} {changed}",
    "significance": "compare {input} {changed} --gold {input}",
    "download": "download UD_Data --url {archive} -o {work}/output",
    "cache": "cache show {cache} {input}",
    "convert": "vectors convert {vectors} -o {work}/output.npz",
    "report": "experiment report table6 --published --work {work}/runs",
}
_CALLS = {
    "libraries": "{model}",
    "read": "{input}",
    "write": "{input}",
    "score": "{input} {changed}",
    "call": "{model} {text} {threads}",
    "pipe": "{model} {input} {threads}",
    "spacy": "{model} {text}",
    "rest": "{model} {text} {threads}",
    "python-embed": "{embedder} {input} {work} {threads}",
    "python-train": "{input} {work} {threads}",
}

TASKS = {
    **{name: f"{_PYTHON} -m udpipe_future {line}" for name, line in _OTHERS.items()},
    **{name: f"{_PYTHON} -m udpipe_future {line} --threads {{threads}}" for name, line in _COMPUTING.items()},
    **{name: f"{_PYTHON} -m {__package__}.calls {name.replace('-', '_')} {line}" for name, line in _CALLS.items()},
}
CACHE_OPTIONS = {"train": "--train-cache", "predict": "--cache", "ud_parser": "--elmo"}
UNSIZED = ("help", "demo", "import", "report", "libraries")  # They read no input of ours.
EMBEDDING = ("embed", "python-embed")  # They compute a repeated sentence only once.
