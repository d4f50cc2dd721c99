"""Gives a Series its `.str`, `.dt` and `.cat`."""

from shoal.dataframe._categories import CategoryMethods
from shoal.dataframe._only_on import series_only
from shoal.dataframe._strings import StringMethods
from shoal.dataframe._times import TimeMethods


class Accessors:
    str = series_only(property(StringMethods))
    dt = series_only(property(TimeMethods))
    cat = series_only(property(CategoryMethods))
