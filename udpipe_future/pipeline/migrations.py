"""Reading the `config.json` of earlier releases. The folder on the disk is never changed."""

from typing import Any

# Format 1 did not store these values, which were then constants in the code. They must never change.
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
            "contextual": [item["embedder"] or {"dim": item["dim"]} for item in config["contextual"]],
            "default_precision": "float32" if config["faithful"] else "bfloat16",  # So it predicts as it always has.
        }
    return config
