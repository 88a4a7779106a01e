"""What a backend raises."""


class BackendUnavailableError(RuntimeError):
    """A backend or device cannot be used. The message gives the cause and the cure."""

    __module__ = "garray"


class CompilationError(RuntimeError):
    """A device's compiler refused a kernel. The message holds its log and the source."""

    __module__ = "garray"
