"""Faults of the user, the site or the machine that end a job. Any other exception is our own bug."""


class SitechartError(Exception):
    """The message names the cause and is fit to show as it is."""


class UsageError(SitechartError):
    """Wrong options or configuration."""


class JobError(SitechartError):
    """The job could not be done: the site is unreachable, the disk is full, the folder is in use."""
