"""Methods that write the formats that pandas or pyarrow encode."""

from shoal.dataframe.io.hdf import to_hdf
from shoal.dataframe.io.json import to_json
from shoal.dataframe.io.orc import to_orc
from shoal.dataframe.io.sql import to_sql


class DelegatedWriters:
    to_hdf = to_hdf
    to_json = to_json
    to_orc = to_orc
    to_sql = to_sql
