"""The one exception that means "the input is at fault, not the program"."""


class InputError(ValueError):
    """A file, an array or a setting cannot be used. The message gives the cause and a remedy."""
