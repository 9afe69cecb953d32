"""Faults of the user, the site or the machine that end a job. Any other exception is our own bug."""

import re

# The login of a URL. The second form has a password with an unescaped / ? or #, which a port never is.
_LOGIN = re.compile(r"(?<=://)(?:[^\s/?#]*@|[^\s/?#:@\[]*:(?!\d*(?:[/?#=\s]|$))\S*@)")


def without_logins(text: str) -> str:
    """The text with `user:password@` taken out of each URL in it."""
    return _LOGIN.sub("", text)


class SitechartError(Exception):
    """The message names the cause and is fit to show as it is."""

    def __init__(self, message: str) -> None:
        super().__init__(without_logins(message))


class UsageError(SitechartError):
    """Wrong options or configuration."""


class JobError(SitechartError):
    """The job could not be done: the site is unreachable, the disk is full, the folder is in use."""


class StateError(JobError):
    """The output folder is damaged, or cannot be read or written."""
