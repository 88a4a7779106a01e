"""What a backend raises."""


class BackendUnavailableError(RuntimeError):
    """A backend or device cannot be used. The message gives the cause and the cure."""

    __module__ = "garray"
