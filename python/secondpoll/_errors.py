"""What can be raised."""


class Error(Exception):
    """A command could not run."""


class UsageError(Error, ValueError):
    """An option is unknown, missing or has a wrong value."""


class InputError(Error):
    """A dataset, table or model cannot be used. The message names the cause and the next step."""
