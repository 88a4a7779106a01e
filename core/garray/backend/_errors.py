"""What a backend raises."""


class BackendUnavailableError(RuntimeError):
    """A backend or device cannot be used. The message gives the cause and the cure."""


class CompilationError(RuntimeError):
    """A device's compiler refused a kernel. The message holds its log and the source."""
