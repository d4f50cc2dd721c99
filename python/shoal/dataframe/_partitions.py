"""How rows are divided into partitions, and what depends on their order."""


class Partitioned:
    pass
