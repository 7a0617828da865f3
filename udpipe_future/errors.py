"""The one exception that stands for a user's mistake."""


class InputError(ValueError):
    """Input that we cannot use. The message names the cause and the place, and is shown as it is."""
