"""Methods that convert, fill, replace or drop values."""


class Cleaning:
    pass
