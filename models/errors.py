"""The one exception that means "what you gave me cannot be used", as opposed to a fault in gwodds."""


class InputError(ValueError):
    """A file, option, model or value is unusable. The message names it and gives the cause."""
