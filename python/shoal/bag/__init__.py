"""Partitioned sequences of any Python objects."""

from shoal.bag import random
from shoal.bag._avro import read_avro
from shoal.bag._bag import Bag, concat, map_partitions
from shoal.bag._bag import bag_map as map
from shoal.bag._bag import bag_zip as zip
from shoal.bag._item import Item
from shoal.bag._sources import bag_range as range
from shoal.bag._sources import from_delayed, from_sequence, from_url, read_text
from shoal.base import compute

to_textfiles = Bag.to_textfiles

__all__ = [
    "Bag",
    "Item",
    "compute",
    "concat",
    "from_delayed",
    "from_sequence",
    "from_url",
    "map",
    "map_partitions",
    "random",
    "range",
    "read_avro",
    "read_text",
    "to_textfiles",
    "zip",
]
