"""What a build raises."""


class CompilationError(RuntimeError):
    """A device's compiler refused a kernel. The message holds its log and the source."""

    __module__ = "garray"
