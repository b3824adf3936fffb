"""The failures that recaudit explains. Each message is one line: the cause, then the mend."""


class RecauditError(Exception):
    """A run could not finish for a reason that its message explains."""


class InputError(RecauditError, ValueError):
    """A file, a frame or an option cannot be used as given."""


class NotApplicableError(RecauditError):
    """An attack needs something that this audit does not have."""
