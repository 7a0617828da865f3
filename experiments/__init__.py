"""This package runs grids of trainings, reports on them as the paper does, and measures speed."""
