"""The commands for benchmarks and experiments."""
