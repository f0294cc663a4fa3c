"""The exception for wrong input."""


class Error(ValueError):
    """A program, rule file or argument is wrong, or a check failed.

    `str(error)` reads `file:line:column: message`, with the line and a caret below it.
    """

    __module__ = "shapesat"

    def __init__(self, text: str) -> None:
        super().__init__(text)
        #: Without the place.
        self.message = text
        #: These three are None if the place is unknown. Lines and columns count from 1.
        self.file: str | None = None
        self.line: int | None = None
        self.column: int | None = None
