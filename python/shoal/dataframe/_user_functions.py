"""Methods that call the user's functions."""


class UserFunctions:
    pass
