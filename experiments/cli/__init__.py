"""This package has the commands `experiment`, `benchmark` and `load-test`."""
