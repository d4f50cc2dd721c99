"""Methods that write a frame out."""


class Writers:
    pass
