"""From a recipe to jobs, and running them here or on a cluster."""
