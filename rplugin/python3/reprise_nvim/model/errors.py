"""The root of the errors that are meant for the user."""


class RepriseError(Exception):
    """A failure that the user can act on. Its text is shown as it is."""
