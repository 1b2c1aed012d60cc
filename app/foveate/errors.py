"""The two ways in which a job ends without a result."""


class InputError(Exception):
    """Input that cannot give a trustworthy result. The message is one line: the file and the cause."""


class Cancelled(Exception):
    """The user cancelled the job."""
