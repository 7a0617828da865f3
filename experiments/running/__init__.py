"""This package turns a recipe into jobs, and runs them on this machine or on a Slurm cluster."""
