"""Converting a model's `config.json` from an earlier version of the format, when `folder.py` loads the model.

The conversion happens in memory, so the folder on the disk is never changed.
"""

from typing import Any

# Version 1 did not store these settings of the network, which `network/config.py` explains. All its models were made
# with these values, so they must never change.
_CONSTANTS_OF_VERSION_1 = {
    "tag_embedding_dim": 128,
    "distance_ranges": [-20, -13, -9, -6, -4, -3, -2, -1, 0, 1, 2, 3, 4, 5, 7, 10, 14, 21],
    "attention_targets": 4,
    "attention_exponent": 0.5,
    "pair_window": 32,
    "pair_dim": 64,
    "pair_channels": 8,
    "channel_dim": 32,
    "pair_sharpness": 4.0,
    "reranked_heads": 3,
    "reranking_weight": 2.0,
}


def migrated(config: dict[str, Any]) -> dict[str, Any]:
    """Return the content of a `config.json` of any released format, in the current format."""
    if config["version"] == 1:
        config = config | {
            "network": config["network"] | {"constants": _CONSTANTS_OF_VERSION_1},
            # Contextual vectors of an unknown embedder are described by their dimension alone.
            "contextual": [item["embedder"] or {"dim": item["dim"]} for item in config["contextual"]],
            # These are the precisions in which the models of version 1 predicted. A faithful model is one that computes
            # exactly as the original UDPipe does.
            "default_precision": "float32" if config["faithful"] else "bfloat16",
        }
    return config
