"""Methods that write a frame out."""

from __future__ import annotations

from shoal.dataframe.io.csv_writer import to_csv
from shoal.dataframe.io.parquet_writer import to_parquet


class Writers:
    to_csv = to_csv
    to_parquet = to_parquet

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        from shoal.dataframe.io.arrow import stream

        return stream(self).__arrow_c_stream__(requested_schema)
