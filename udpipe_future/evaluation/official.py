"""This module imports the official scorer of the CoNLL 2018 Shared Task, which the light install leaves out."""

from udpipe_future.support.errors import require_full_install

require_full_install("udtools", "Scoring, comparing or training")

from udtools import udeval  # noqa: E402

__all__ = ["udeval"]
