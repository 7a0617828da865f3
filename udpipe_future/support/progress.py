"""The callback by which a long job reports its progress to its caller. The library itself prints nothing."""

from collections.abc import Callable

# The arguments are a task's name, the units done so far, and their total if it is known.
Progress = Callable[[str, int, int | None], None]


def silent(task: str, done: int, total: int | None) -> None:
    """Ignore progress. This is the default wherever a `Progress` is taken."""
