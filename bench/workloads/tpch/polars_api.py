"""TPC-H in Polars' lazy API, tuned by hand: filters come first, and the selective joins before the rest."""

from datetime import date
from typing import Any

from bench.workloads.tpch import schema


class Tables:
    """Gives each table as an attribute, as a lazy scan."""

    def __init__(self, pl: Any, folder: str) -> None:
        self.pl = pl
        self.folder = folder
        self.scale_factor = schema.scale_factor(folder)

    def __getattr__(self, name: str) -> Any:
        scan = self.pl.scan_parquet(schema.path(self.folder, name))
        return scan.with_columns(self.pl.col(column).cast(float) for column in schema.DECIMALS.get(name, ()))


def _collect(result: Any) -> Any:
    return result.collect(engine="streaming").to_pandas()


def _revenue(pl: Any) -> Any:
    return pl.col("l_extendedprice") * (1 - pl.col("l_discount"))


def _during(column: Any, start: date, end: date) -> Any:
    return (column >= start) & (column < end)


def _nations(t: Tables, region: str) -> Any:
    return t.nation.join(
        t.region.filter(r_name=region), left_on="n_regionkey", right_on="r_regionkey", how="semi"
    )


def _suppliers(t: Tables, nation: str) -> Any:
    return t.supplier.join(
        t.nation.filter(n_name=nation), left_on="s_nationkey", right_on="n_nationkey", how="semi"
    )


def q01(t: Tables) -> Any:
    pl = t.pl
    return _collect(
        t.lineitem.filter(pl.col("l_shipdate") <= date(1998, 9, 2))
        .group_by("l_returnflag", "l_linestatus")
        .agg(
            sum_qty=pl.sum("l_quantity"),
            sum_base_price=pl.sum("l_extendedprice"),
            sum_disc_price=_revenue(pl).sum(),
            sum_charge=(_revenue(pl) * (1 + pl.col("l_tax"))).sum(),
            avg_qty=pl.mean("l_quantity"),
            avg_price=pl.mean("l_extendedprice"),
            avg_disc=pl.mean("l_discount"),
            count_order=pl.len(),
        )
        .sort("l_returnflag", "l_linestatus")
    )


def q02(t: Tables) -> Any:
    pl = t.pl
    suppliers = t.supplier.join(_nations(t, "EUROPE"), left_on="s_nationkey", right_on="n_nationkey")
    return _collect(
        t.part.filter(pl.col("p_type").str.ends_with("BRASS"), p_size=15)
        .join(t.partsupp, left_on="p_partkey", right_on="ps_partkey")
        .join(suppliers, left_on="ps_suppkey", right_on="s_suppkey")
        .filter(pl.col("ps_supplycost") == pl.min("ps_supplycost").over("p_partkey"))
        .select("s_acctbal", "s_name", "n_name", "p_partkey", "p_mfgr", "s_address", "s_phone", "s_comment")
        .sort("s_acctbal", "n_name", "s_name", "p_partkey", descending=[True, False, False, False])
        .head(100)
    )


def q03(t: Tables) -> Any:
    pl, day = t.pl, date(1995, 3, 15)
    customers = t.customer.filter(c_mktsegment="BUILDING")
    orders = t.orders.filter(pl.col("o_orderdate") < day)
    orders = orders.join(customers, left_on="o_custkey", right_on="c_custkey")
    return _collect(
        t.lineitem.filter(pl.col("l_shipdate") > day)
        .join(orders, left_on="l_orderkey", right_on="o_orderkey")
        .group_by("l_orderkey", "o_orderdate", "o_shippriority")
        .agg(revenue=_revenue(pl).sum())
        .select("l_orderkey", "revenue", "o_orderdate", "o_shippriority")
        .sort("revenue", "o_orderdate", descending=[True, False])
        .head(10)
    )


def q04(t: Tables) -> Any:
    pl = t.pl
    late = t.lineitem.filter(pl.col("l_commitdate") < pl.col("l_receiptdate"))
    return _collect(
        t.orders.filter(_during(pl.col("o_orderdate"), date(1993, 7, 1), date(1993, 10, 1)))
        .join(late, left_on="o_orderkey", right_on="l_orderkey", how="semi")
        .group_by("o_orderpriority")
        .agg(order_count=pl.len())
        .sort("o_orderpriority")
    )


def q05(t: Tables) -> Any:
    pl = t.pl
    customers = t.customer.join(_nations(t, "ASIA"), left_on="c_nationkey", right_on="n_nationkey")
    return _collect(
        t.orders.filter(_during(pl.col("o_orderdate"), date(1994, 1, 1), date(1995, 1, 1)))
        .join(customers, left_on="o_custkey", right_on="c_custkey")
        .join(t.lineitem, left_on="o_orderkey", right_on="l_orderkey")
        .join(t.supplier, left_on=["l_suppkey", "c_nationkey"], right_on=["s_suppkey", "s_nationkey"])
        .group_by("n_name")
        .agg(revenue=_revenue(pl).sum())
        .sort("revenue", descending=True)
    )


def q06(t: Tables) -> Any:
    pl = t.pl
    lines = t.lineitem.filter(
        _during(pl.col("l_shipdate"), date(1994, 1, 1), date(1995, 1, 1)),
        pl.col("l_discount").is_between(0.05, 0.07),
        pl.col("l_quantity") < 24,
    )
    return _collect(lines.select(revenue=(pl.col("l_extendedprice") * pl.col("l_discount")).sum()))


def q07(t: Tables) -> Any:
    pl = t.pl
    nations = t.nation.filter(pl.col("n_name").is_in(["FRANCE", "GERMANY"]))
    suppliers = t.supplier.join(nations, left_on="s_nationkey", right_on="n_nationkey")
    customers = t.customer.join(nations, left_on="c_nationkey", right_on="n_nationkey")
    orders = t.orders.join(customers, left_on="o_custkey", right_on="c_custkey")
    return _collect(
        t.lineitem.filter(pl.col("l_shipdate").is_between(date(1995, 1, 1), date(1996, 12, 31)))
        .join(suppliers.rename({"n_name": "supp_nation"}), left_on="l_suppkey", right_on="s_suppkey")
        .join(orders.rename({"n_name": "cust_nation"}), left_on="l_orderkey", right_on="o_orderkey")
        .filter(pl.col("supp_nation") != pl.col("cust_nation"))
        .group_by("supp_nation", "cust_nation", l_year=pl.col("l_shipdate").dt.year())
        .agg(revenue=_revenue(pl).sum())
        .sort("supp_nation", "cust_nation", "l_year")
    )


def q08(t: Tables) -> Any:
    pl = t.pl
    orders = t.orders.filter(pl.col("o_orderdate").is_between(date(1995, 1, 1), date(1996, 12, 31)))
    customers = t.customer.join(
        _nations(t, "AMERICA"), left_on="c_nationkey", right_on="n_nationkey", how="semi"
    )
    brazil = pl.when(n_name="BRAZIL").then(_revenue(pl)).otherwise(0)
    return _collect(
        t.part.filter(p_type="ECONOMY ANODIZED STEEL")
        .join(t.lineitem, left_on="p_partkey", right_on="l_partkey")
        .join(orders, left_on="l_orderkey", right_on="o_orderkey")
        .join(customers, left_on="o_custkey", right_on="c_custkey")
        .join(t.supplier, left_on="l_suppkey", right_on="s_suppkey")
        .join(t.nation, left_on="s_nationkey", right_on="n_nationkey")
        .group_by(o_year=pl.col("o_orderdate").dt.year())
        .agg(mkt_share=brazil.sum() / _revenue(pl).sum())
        .sort("o_year")
    )


def q09(t: Tables) -> Any:
    pl = t.pl
    suppliers = t.supplier.join(t.nation, left_on="s_nationkey", right_on="n_nationkey")
    return _collect(
        t.part.filter(pl.col("p_name").str.contains("green", literal=True))
        .join(t.partsupp, left_on="p_partkey", right_on="ps_partkey")
        .join(suppliers, left_on="ps_suppkey", right_on="s_suppkey")
        .join(t.lineitem, left_on=["p_partkey", "ps_suppkey"], right_on=["l_partkey", "l_suppkey"])
        .join(t.orders, left_on="l_orderkey", right_on="o_orderkey")
        .group_by("n_name", o_year=pl.col("o_orderdate").dt.year())
        .agg(sum_profit=(_revenue(pl) - pl.col("ps_supplycost") * pl.col("l_quantity")).sum())
        .sort("n_name", "o_year", descending=[False, True])
    )


def q10(t: Tables) -> Any:
    pl = t.pl
    # The customer's key determines its other columns, so they are joined to the twenty rows only.
    top = (
        t.orders.filter(_during(pl.col("o_orderdate"), date(1993, 10, 1), date(1994, 1, 1)))
        .join(t.lineitem.filter(l_returnflag="R"), left_on="o_orderkey", right_on="l_orderkey")
        .group_by("o_custkey")
        .agg(revenue=_revenue(pl).sum())
        .top_k(20, by="revenue")
    )
    return _collect(
        t.customer.join(top, left_on="c_custkey", right_on="o_custkey")
        .join(t.nation, left_on="c_nationkey", right_on="n_nationkey")
        .select("c_custkey", "c_name", "revenue", "c_acctbal", "n_name", "c_address", "c_phone", "c_comment")
        .sort("revenue", descending=True)
    )


def q11(t: Tables) -> Any:
    pl = t.pl
    return _collect(
        t.partsupp.join(_suppliers(t, "GERMANY"), left_on="ps_suppkey", right_on="s_suppkey", how="semi")
        .group_by("ps_partkey")
        .agg(value=(pl.col("ps_supplycost") * pl.col("ps_availqty")).sum())
        .filter(pl.col("value") > pl.sum("value") * (0.0001 / t.scale_factor))
        .sort("value", descending=True)
    )


def q12(t: Tables) -> Any:
    pl = t.pl
    high = pl.col("o_orderpriority").is_in(["1-URGENT", "2-HIGH"])
    return _collect(
        t.lineitem.filter(
            pl.col("l_shipmode").is_in(["MAIL", "SHIP"]),
            pl.col("l_commitdate") < pl.col("l_receiptdate"),
            pl.col("l_shipdate") < pl.col("l_commitdate"),
            _during(pl.col("l_receiptdate"), date(1994, 1, 1), date(1995, 1, 1)),
        )
        .join(t.orders, left_on="l_orderkey", right_on="o_orderkey")
        .group_by("l_shipmode")
        .agg(high_line_count=high.sum(), low_line_count=(~high).sum())
        .sort("l_shipmode")
    )


def q13(t: Tables) -> Any:
    pl = t.pl
    orders = t.orders.filter(~pl.col("o_comment").str.contains("special.*requests"))
    counts = orders.group_by("o_custkey").agg(c_count=pl.len())
    return _collect(
        t.customer.join(counts, left_on="c_custkey", right_on="o_custkey", how="left")
        .group_by(pl.col("c_count").fill_null(0))
        .agg(custdist=pl.len())
        .sort("custdist", "c_count", descending=True)
    )


def q14(t: Tables) -> Any:
    pl = t.pl
    promoted = pl.when(pl.col("p_type").str.starts_with("PROMO")).then(_revenue(pl)).otherwise(0)
    return _collect(
        t.lineitem.filter(_during(pl.col("l_shipdate"), date(1995, 9, 1), date(1995, 10, 1)))
        .join(t.part, left_on="l_partkey", right_on="p_partkey")
        .select(promo_revenue=100 * promoted.sum() / _revenue(pl).sum())
    )


def q15(t: Tables) -> Any:
    pl = t.pl
    top = (
        t.lineitem.filter(_during(pl.col("l_shipdate"), date(1996, 1, 1), date(1996, 4, 1)))
        .group_by("l_suppkey")
        .agg(total_revenue=_revenue(pl).sum().round(4))
        .filter(pl.col("total_revenue") == pl.max("total_revenue"))
    )
    return _collect(
        t.supplier.join(top, left_on="s_suppkey", right_on="l_suppkey")
        .select("s_suppkey", "s_name", "s_address", "s_phone", "total_revenue")
        .sort("s_suppkey")
    )


def q16(t: Tables) -> Any:
    pl = t.pl
    disliked = t.supplier.filter(pl.col("s_comment").str.contains("Customer.*Complaints"))
    return _collect(
        t.part.filter(
            pl.col("p_brand") != "Brand#45",
            ~pl.col("p_type").str.starts_with("MEDIUM POLISHED"),
            pl.col("p_size").is_in([49, 14, 23, 45, 19, 3, 36, 9]),
        )
        .join(t.partsupp, left_on="p_partkey", right_on="ps_partkey")
        .join(disliked, left_on="ps_suppkey", right_on="s_suppkey", how="anti")
        .group_by("p_brand", "p_type", "p_size")
        .agg(supplier_cnt=pl.n_unique("ps_suppkey"))
        .sort("supplier_cnt", "p_brand", "p_type", "p_size", descending=[True, False, False, False])
    )


def q17(t: Tables) -> Any:
    pl = t.pl
    return _collect(
        t.part.filter(p_brand="Brand#23", p_container="MED BOX")
        .join(t.lineitem, left_on="p_partkey", right_on="l_partkey")
        .filter(pl.col("l_quantity") < 0.2 * pl.mean("l_quantity").over("p_partkey"))
        .select(avg_yearly=pl.sum("l_extendedprice") / 7)
    )


def q18(t: Tables) -> Any:
    pl = t.pl
    # The sum that picks an order is also the one to show, which saves a second scan of its lines.
    return _collect(
        t.lineitem.group_by("l_orderkey")
        .agg(pl.sum("l_quantity"))
        .filter(pl.col("l_quantity") > 300)
        .join(t.orders, left_on="l_orderkey", right_on="o_orderkey")
        .join(t.customer, left_on="o_custkey", right_on="c_custkey")
        .select("c_name", "o_custkey", "l_orderkey", "o_orderdate", "o_totalprice", "l_quantity")
        .sort("o_totalprice", "o_orderdate", descending=[True, False])
        .head(100)
    )


def q19(t: Tables) -> Any:
    pl = t.pl

    def kind(brand: str, containers: list[str], size: int) -> Any:
        sized = pl.col("p_size").is_between(1, size)
        return (pl.col("p_brand") == brand) & pl.col("p_container").is_in(containers) & sized

    least = (
        pl.when(kind("Brand#12", ["SM CASE", "SM BOX", "SM PACK", "SM PKG"], 5))
        .then(1)
        .when(kind("Brand#23", ["MED BAG", "MED BOX", "MED PKG", "MED PACK"], 10))
        .then(10)
        .when(kind("Brand#34", ["LG CASE", "LG BOX", "LG PACK", "LG PKG"], 15))
        .then(20)
    )
    return _collect(
        t.lineitem.filter(pl.col("l_shipmode").is_in(["AIR", "AIR REG"]), l_shipinstruct="DELIVER IN PERSON")
        .join(t.part.select("p_partkey", least=least).drop_nulls(), left_on="l_partkey", right_on="p_partkey")
        .filter(pl.col("l_quantity").is_between(pl.col("least"), pl.col("least") + 10))
        .select(revenue=_revenue(pl).sum())
    )


def q20(t: Tables) -> Any:
    pl = t.pl
    parts = t.part.filter(pl.col("p_name").str.starts_with("forest"))
    excess = (
        t.lineitem.filter(_during(pl.col("l_shipdate"), date(1994, 1, 1), date(1995, 1, 1)))
        .join(parts, left_on="l_partkey", right_on="p_partkey", how="semi")
        .group_by("l_partkey", "l_suppkey")
        .agg(pl.sum("l_quantity"))
        .join(t.partsupp, left_on=["l_partkey", "l_suppkey"], right_on=["ps_partkey", "ps_suppkey"])
        .filter(pl.col("ps_availqty") > 0.5 * pl.col("l_quantity"))
    )
    return _collect(
        _suppliers(t, "CANADA")
        .join(excess, left_on="s_suppkey", right_on="l_suppkey", how="semi")
        .select("s_name", "s_address")
        .sort("s_name")
    )


def q21(t: Tables) -> Any:
    pl = t.pl
    late = pl.col("l_receiptdate") > pl.col("l_commitdate")
    waits = (
        t.lineitem.filter(late)
        .join(_suppliers(t, "SAUDI ARABIA"), left_on="l_suppkey", right_on="s_suppkey")
        .join(t.orders.filter(o_orderstatus="F"), left_on="l_orderkey", right_on="o_orderkey")
        .select("l_orderkey", "l_linenumber", "s_name", suspect="l_suppkey")
    )
    # A line is left if its order has lines from other suppliers, and none of those is late.
    return _collect(
        waits.join(t.lineitem.select("l_orderkey", "l_suppkey", late=late), on="l_orderkey")
        .filter(pl.col("l_suppkey") != pl.col("suspect"))
        .group_by("l_orderkey", "l_linenumber", "s_name")
        .agg(pl.col("late").any())
        .filter(~pl.col("late"))
        .group_by("s_name")
        .agg(numwait=pl.len())
        .sort("numwait", "s_name", descending=[True, False])
        .head(100)
    )


def q22(t: Tables) -> Any:
    pl = t.pl
    balance = pl.col("c_acctbal")
    return _collect(
        t.customer.with_columns(cntrycode=pl.col("c_phone").str.slice(0, 2))
        .filter(pl.col("cntrycode").is_in(["13", "31", "23", "29", "30", "18", "17"]), balance > 0)
        .filter(balance > balance.mean())
        .join(t.orders, left_on="c_custkey", right_on="o_custkey", how="anti")
        .group_by("cntrycode")
        .agg(numcust=pl.len(), totacctbal=balance.sum())
        .sort("cntrycode")
    )
