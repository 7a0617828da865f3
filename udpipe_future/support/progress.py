"""How long jobs tell their caller where they are. The library itself prints nothing."""

from collections.abc import Callable

# Called with a task's name, the units done so far, and their total if it is known.
Progress = Callable[[str, int, int | None], None]


def silent(task: str, done: int, total: int | None) -> None:
    pass
