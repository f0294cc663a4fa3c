"""The exception for wrong input."""


class Error(ValueError):
    """A program, rule file or argument is wrong, or a check failed.

    `str(error)` reads `file:line:column: message`, with the line and a caret below it.
    """

    __module__ = "shapesat"

    #: Without the place.
    message: str = ""
    #: These three are None if the place is unknown. Lines and columns count from 1.
    file: str | None = None
    line: int | None = None
    column: int | None = None
