"""What every dialect must know of the files that `tpchgen-cli` writes."""

TABLES = ("region", "nation", "supplier", "customer", "part", "partsupp", "orders", "lineitem")
DECIMALS = {
    "supplier": ("s_acctbal",),
    "customer": ("c_acctbal",),
    "part": ("p_retailprice",),
    "partsupp": ("ps_supplycost",),
    "orders": ("o_totalprice",),
    "lineitem": ("l_quantity", "l_extendedprice", "l_discount", "l_tax"),
}
DATES = {"orders": ("o_orderdate",), "lineitem": ("l_shipdate", "l_commitdate", "l_receiptdate")}
SUPPLIERS_AT_SCALE_1 = 10_000


def path(folder: str, table: str) -> str:
    if table not in TABLES:
        # Tables are asked for as attributes.
        raise AttributeError(f"TPC-H has no table {table!r}")
    return f"{folder}/{table}.parquet"


def scale_factor(folder: str) -> float:
    """Query 11 has a parameter that depends on it."""
    import pyarrow.parquet as pq

    return pq.read_metadata(path(folder, "supplier")).num_rows / SUPPLIERS_AT_SCALE_1
