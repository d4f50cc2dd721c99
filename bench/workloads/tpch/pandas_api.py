"""TPC-H as a pandas user would write it: whole tables, merged in the order of the SQL's FROM clause.

A table is put off only where its turn would mean a cross join. Pruning columns and ordering joins is
left to the engine. To run one query: `q03(Tables(shoal.dataframe, folder))`, or `Tables(pandas, folder)`.
"""

from typing import Any

from bench.workloads.tpch import schema


class Tables:
    """Gives each table as an attribute, read afresh by `library`, and computes a query's result."""

    def __init__(self, library: Any, folder: str) -> None:
        self.library = library
        self.folder = folder
        self.scale_factor = schema.scale_factor(folder)

    def __getattr__(self, name: str) -> Any:
        table = self.library.read_parquet(schema.path(self.folder, name))
        # pandas reads decimals and dates as Python objects.
        for column in schema.DECIMALS.get(name, ()):
            table[column] = table[column].astype(float)
        for column in schema.DATES.get(name, ()):
            table[column] = self.library.to_datetime(table[column])
        return table

    def compute(self, result: Any) -> Any:
        return result if self.library.__name__ == "pandas" else result.compute()

    def head(self, result: Any, rows: int) -> Any:
        return result.head(rows)


def _revenue(lines: Any) -> Any:
    return lines.l_extendedprice * (1 - lines.l_discount)


def q01(t: Tables) -> Any:
    """Pricing summary report."""
    lines = t.lineitem
    lines = lines[lines.l_shipdate <= "1998-09-02"]
    lines = lines.assign(disc_price=_revenue, charge=lambda d: d.disc_price * (1 + d.l_tax))
    summary = lines.groupby(["l_returnflag", "l_linestatus"]).agg(
        sum_qty=("l_quantity", "sum"),
        sum_base_price=("l_extendedprice", "sum"),
        sum_disc_price=("disc_price", "sum"),
        sum_charge=("charge", "sum"),
        avg_qty=("l_quantity", "mean"),
        avg_price=("l_extendedprice", "mean"),
        avg_disc=("l_discount", "mean"),
        count_order=("l_orderkey", "size"),
    )
    return t.compute(summary.reset_index())


def q02(t: Tables) -> Any:
    """Minimum cost supplier."""
    offers = (
        t.part.merge(t.partsupp, left_on="p_partkey", right_on="ps_partkey")
        .merge(t.supplier, left_on="ps_suppkey", right_on="s_suppkey")
        .merge(t.nation, left_on="s_nationkey", right_on="n_nationkey")
        .merge(t.region, left_on="n_regionkey", right_on="r_regionkey")
    )
    offers = offers[(offers.p_size == 15) & offers.p_type.str.endswith("BRASS") & (offers.r_name == "EUROPE")]
    best = offers[offers.ps_supplycost == offers.groupby("p_partkey").ps_supplycost.transform("min")]
    best = best[["s_acctbal", "s_name", "n_name", "p_partkey", "p_mfgr", "s_address", "s_phone", "s_comment"]]
    order = ["s_acctbal", "n_name", "s_name", "p_partkey"]
    return t.head(best.sort_values(order, ascending=[False, True, True, True]), 100)


def q03(t: Tables) -> Any:
    """Shipping priority."""
    orders = t.customer.merge(t.orders, left_on="c_custkey", right_on="o_custkey")
    lines = orders.merge(t.lineitem, left_on="o_orderkey", right_on="l_orderkey")
    day = "1995-03-15"
    lines = lines[(lines.c_mktsegment == "BUILDING") & (lines.o_orderdate < day) & (lines.l_shipdate > day)]
    keys = ["l_orderkey", "o_orderdate", "o_shippriority"]
    totals = lines.assign(revenue=_revenue).groupby(keys).revenue.sum().reset_index()
    totals = totals[["l_orderkey", "revenue", "o_orderdate", "o_shippriority"]]
    return t.head(totals.sort_values(["revenue", "o_orderdate"], ascending=[False, True]), 10)


def q04(t: Tables) -> Any:
    """Order priority checking."""
    orders, lines = t.orders, t.lineitem
    orders = orders[(orders.o_orderdate >= "1993-07-01") & (orders.o_orderdate < "1993-10-01")]
    late = lines[lines.l_commitdate < lines.l_receiptdate].drop_duplicates("l_orderkey")
    orders = orders.merge(late, left_on="o_orderkey", right_on="l_orderkey")
    return t.compute(orders.groupby("o_orderpriority").agg(order_count=("o_orderkey", "size")).reset_index())


def q05(t: Tables) -> Any:
    """Local supplier volume."""
    lines = (
        t.customer.merge(t.orders, left_on="c_custkey", right_on="o_custkey")
        .merge(t.lineitem, left_on="o_orderkey", right_on="l_orderkey")
        .merge(t.supplier, left_on=["l_suppkey", "c_nationkey"], right_on=["s_suppkey", "s_nationkey"])
        .merge(t.nation, left_on="s_nationkey", right_on="n_nationkey")
        .merge(t.region, left_on="n_regionkey", right_on="r_regionkey")
    )
    in_year = (lines.o_orderdate >= "1994-01-01") & (lines.o_orderdate < "1995-01-01")
    lines = lines[(lines.r_name == "ASIA") & in_year]
    totals = lines.assign(revenue=_revenue).groupby("n_name").revenue.sum().reset_index()
    return t.compute(totals.sort_values("revenue", ascending=False))


def q06(t: Tables) -> Any:
    """Forecasting revenue change."""
    lines = t.lineitem
    in_year = (lines.l_shipdate >= "1994-01-01") & (lines.l_shipdate < "1995-01-01")
    # The bounds are spelled out: in floats, 0.06 + 0.01 is less than 0.07.
    lines = lines[in_year & lines.l_discount.between(0.05, 0.07) & (lines.l_quantity < 24)]
    return t.compute((lines.l_extendedprice * lines.l_discount).sum())


def q07(t: Tables) -> Any:
    """Volume shipping."""
    lines = (
        t.supplier.merge(t.lineitem, left_on="s_suppkey", right_on="l_suppkey")
        .merge(t.orders, left_on="l_orderkey", right_on="o_orderkey")
        .merge(t.customer, left_on="o_custkey", right_on="c_custkey")
        .merge(t.nation, left_on="s_nationkey", right_on="n_nationkey")
        .merge(t.nation, left_on="c_nationkey", right_on="n_nationkey", suffixes=("_supp", "_cust"))
        .rename(columns={"n_name_supp": "supp_nation", "n_name_cust": "cust_nation"})
    )
    eastward = (lines.supp_nation == "FRANCE") & (lines.cust_nation == "GERMANY")
    westward = (lines.supp_nation == "GERMANY") & (lines.cust_nation == "FRANCE")
    lines = lines[(eastward | westward) & lines.l_shipdate.between("1995-01-01", "1996-12-31")]
    lines = lines.assign(l_year=lines.l_shipdate.dt.year, revenue=_revenue)
    return t.compute(lines.groupby(["supp_nation", "cust_nation", "l_year"]).revenue.sum().reset_index())


def q08(t: Tables) -> Any:
    """National market share."""
    lines = (
        t.part.merge(t.lineitem, left_on="p_partkey", right_on="l_partkey")
        .merge(t.supplier, left_on="l_suppkey", right_on="s_suppkey")
        .merge(t.orders, left_on="l_orderkey", right_on="o_orderkey")
        .merge(t.customer, left_on="o_custkey", right_on="c_custkey")
        .merge(t.nation, left_on="c_nationkey", right_on="n_nationkey")
        .merge(t.nation, left_on="s_nationkey", right_on="n_nationkey", suffixes=("_cust", "_supp"))
        .merge(t.region, left_on="n_regionkey_cust", right_on="r_regionkey")
    )
    lines = lines[
        (lines.r_name == "AMERICA")
        & lines.o_orderdate.between("1995-01-01", "1996-12-31")
        & (lines.p_type == "ECONOMY ANODIZED STEEL")
    ]
    lines = lines.assign(
        o_year=lines.o_orderdate.dt.year,
        volume=_revenue,
        brazil=lambda d: d.volume.where(d.n_name_supp == "BRAZIL", 0),
    )
    totals = lines.groupby("o_year")[["brazil", "volume"]].sum().reset_index()
    return t.compute(totals.assign(mkt_share=totals.brazil / totals.volume)[["o_year", "mkt_share"]])


def q09(t: Tables) -> Any:
    """Product type profit measure."""
    lines = (
        t.part.merge(t.lineitem, left_on="p_partkey", right_on="l_partkey")
        .merge(t.supplier, left_on="l_suppkey", right_on="s_suppkey")
        .merge(t.partsupp, left_on=["l_suppkey", "l_partkey"], right_on=["ps_suppkey", "ps_partkey"])
        .merge(t.orders, left_on="l_orderkey", right_on="o_orderkey")
        .merge(t.nation, left_on="s_nationkey", right_on="n_nationkey")
    )
    lines = lines[lines.p_name.str.contains("green")]
    lines = lines.assign(
        o_year=lines.o_orderdate.dt.year, sum_profit=_revenue(lines) - lines.ps_supplycost * lines.l_quantity
    )
    totals = lines.groupby(["n_name", "o_year"]).sum_profit.sum().reset_index()
    return t.compute(totals.sort_values(["n_name", "o_year"], ascending=[True, False]))


def q10(t: Tables) -> Any:
    """Returned item reporting."""
    lines = (
        t.customer.merge(t.orders, left_on="c_custkey", right_on="o_custkey")
        .merge(t.lineitem, left_on="o_orderkey", right_on="l_orderkey")
        .merge(t.nation, left_on="c_nationkey", right_on="n_nationkey")
    )
    in_quarter = (lines.o_orderdate >= "1993-10-01") & (lines.o_orderdate < "1994-01-01")
    lines = lines[in_quarter & (lines.l_returnflag == "R")]
    keys = ["c_custkey", "c_name", "c_acctbal", "c_phone", "n_name", "c_address", "c_comment"]
    totals = lines.assign(revenue=_revenue).groupby(keys).revenue.sum().reset_index()
    shown = ["c_custkey", "c_name", "revenue", "c_acctbal", "n_name", "c_address", "c_phone", "c_comment"]
    return t.head(totals[shown].sort_values("revenue", ascending=False), 20)


def q11(t: Tables) -> Any:
    """Important stock identification."""
    stock = t.partsupp.merge(t.supplier, left_on="ps_suppkey", right_on="s_suppkey")
    stock = stock.merge(t.nation, left_on="s_nationkey", right_on="n_nationkey")
    stock = stock[stock.n_name == "GERMANY"]
    stock = stock.assign(value=stock.ps_supplycost * stock.ps_availqty)
    parts = stock.groupby("ps_partkey").value.sum().reset_index()
    parts = parts[parts.value > stock.value.sum() * (0.0001 / t.scale_factor)]
    return t.compute(parts.sort_values("value", ascending=False))


def q12(t: Tables) -> Any:
    """Shipping modes and order priority."""
    lines = t.orders.merge(t.lineitem, left_on="o_orderkey", right_on="l_orderkey")
    lines = lines[
        lines.l_shipmode.isin(["MAIL", "SHIP"])
        & (lines.l_commitdate < lines.l_receiptdate)
        & (lines.l_shipdate < lines.l_commitdate)
        & (lines.l_receiptdate >= "1994-01-01")
        & (lines.l_receiptdate < "1995-01-01")
    ]
    high = lines.o_orderpriority.isin(["1-URGENT", "2-HIGH"])
    lines = lines.assign(high_line_count=high, low_line_count=~high)
    return t.compute(lines.groupby("l_shipmode")[["high_line_count", "low_line_count"]].sum().reset_index())


def q13(t: Tables) -> Any:
    """Customer distribution."""
    orders = t.orders
    orders = orders[~orders.o_comment.str.contains("special.*requests")]
    orders = t.customer.merge(orders, how="left", left_on="c_custkey", right_on="o_custkey")
    customers = orders.groupby("c_custkey").agg(c_count=("o_orderkey", "count")).reset_index()
    counts = customers.groupby("c_count").agg(custdist=("c_custkey", "size")).reset_index()
    return t.compute(counts.sort_values(["custdist", "c_count"], ascending=False))


def q14(t: Tables) -> Any:
    """Promotion effect."""
    lines = t.lineitem.merge(t.part, left_on="l_partkey", right_on="p_partkey")
    lines = lines[(lines.l_shipdate >= "1995-09-01") & (lines.l_shipdate < "1995-10-01")]
    revenue = _revenue(lines)
    return t.compute(100 * revenue.where(lines.p_type.str.startswith("PROMO"), 0).sum() / revenue.sum())


def q15(t: Tables) -> Any:
    """Top supplier."""
    lines = t.lineitem
    lines = lines[(lines.l_shipdate >= "1996-01-01") & (lines.l_shipdate < "1996-04-01")]
    # The exact sums have four decimals. Rounded to those, they are equal in whatever order they were added.
    totals = lines.assign(total_revenue=_revenue).groupby("l_suppkey").total_revenue.sum().round(4)
    top = t.supplier.merge(totals.reset_index(), left_on="s_suppkey", right_on="l_suppkey")
    top = top[top.total_revenue == totals.max()]
    top = top[["s_suppkey", "s_name", "s_address", "s_phone", "total_revenue"]]
    return t.compute(top.sort_values("s_suppkey"))


def q16(t: Tables) -> Any:
    """Parts and supplier relationship."""
    offers = t.partsupp.merge(t.part, left_on="ps_partkey", right_on="p_partkey")
    offers = offers[
        (offers.p_brand != "Brand#45")
        & ~offers.p_type.str.startswith("MEDIUM POLISHED")
        & offers.p_size.isin([49, 14, 23, 45, 19, 3, 36, 9])
    ]
    suppliers = t.supplier
    disliked = suppliers[suppliers.s_comment.str.contains("Customer.*Complaints")]
    offers = offers.merge(disliked, how="left_anti", left_on="ps_suppkey", right_on="s_suppkey")
    keys = ["p_brand", "p_type", "p_size"]
    counts = offers.groupby(keys).agg(supplier_cnt=("ps_suppkey", "nunique")).reset_index()
    return t.compute(counts.sort_values(["supplier_cnt", *keys], ascending=[False, True, True, True]))


def q17(t: Tables) -> Any:
    """Small-quantity-order revenue."""
    lines = t.lineitem.merge(t.part, left_on="l_partkey", right_on="p_partkey")
    lines = lines[(lines.p_brand == "Brand#23") & (lines.p_container == "MED BOX")]
    small = lines[lines.l_quantity < 0.2 * lines.groupby("p_partkey").l_quantity.transform("mean")]
    return t.compute(small.l_extendedprice.sum() / 7)


def q18(t: Tables) -> Any:
    """Large volume customer."""
    lines = t.lineitem
    sizes = lines.groupby("l_orderkey").agg(total=("l_quantity", "sum")).reset_index()
    large = (
        t.customer.merge(t.orders, left_on="c_custkey", right_on="o_custkey")
        .merge(lines, left_on="o_orderkey", right_on="l_orderkey")
        .merge(sizes[sizes.total > 300], on="l_orderkey")
    )
    keys = ["c_name", "c_custkey", "o_orderkey", "o_orderdate", "o_totalprice"]
    totals = large.groupby(keys).l_quantity.sum().reset_index()
    return t.head(totals.sort_values(["o_totalprice", "o_orderdate"], ascending=[False, True]), 100)


def q19(t: Tables) -> Any:
    """Discounted revenue."""
    lines = t.lineitem.merge(t.part, left_on="l_partkey", right_on="p_partkey")

    def kind(brand: str, containers: list[str], quantity: int, size: int) -> Any:
        return (
            (lines.p_brand == brand)
            & lines.p_container.isin(containers)
            & lines.l_quantity.between(quantity, quantity + 10)
            & lines.p_size.between(1, size)
        )

    wanted = (
        kind("Brand#12", ["SM CASE", "SM BOX", "SM PACK", "SM PKG"], 1, 5)
        | kind("Brand#23", ["MED BAG", "MED BOX", "MED PKG", "MED PACK"], 10, 10)
        | kind("Brand#34", ["LG CASE", "LG BOX", "LG PACK", "LG PKG"], 20, 15)
    )
    delivered = lines.l_shipmode.isin(["AIR", "AIR REG"]) & (lines.l_shipinstruct == "DELIVER IN PERSON")
    return t.compute(_revenue(lines[wanted & delivered]).sum())


def q20(t: Tables) -> Any:
    """Potential part promotion."""
    lines, parts = t.lineitem, t.part
    lines = lines[(lines.l_shipdate >= "1994-01-01") & (lines.l_shipdate < "1995-01-01")]
    shipped = lines.groupby(["l_partkey", "l_suppkey"]).l_quantity.sum().reset_index()
    parts = parts[parts.p_name.str.startswith("forest")]
    stock = t.partsupp.merge(parts, left_on="ps_partkey", right_on="p_partkey")
    stock = stock.merge(shipped, left_on=["ps_partkey", "ps_suppkey"], right_on=["l_partkey", "l_suppkey"])
    excess = stock[stock.ps_availqty > 0.5 * stock.l_quantity].drop_duplicates("ps_suppkey")
    suppliers = t.supplier.merge(t.nation, left_on="s_nationkey", right_on="n_nationkey")
    suppliers = suppliers.merge(excess, left_on="s_suppkey", right_on="ps_suppkey")
    return t.compute(suppliers[suppliers.n_name == "CANADA"][["s_name", "s_address"]].sort_values("s_name"))


def q21(t: Tables) -> Any:
    """Suppliers who kept orders waiting."""
    lines = t.lineitem
    late = lines[lines.l_receiptdate > lines.l_commitdate]
    involved = lines.groupby("l_orderkey").agg(suppliers=("l_suppkey", "nunique")).reset_index()
    at_fault = late.groupby("l_orderkey").agg(late_suppliers=("l_suppkey", "nunique")).reset_index()
    waits = (
        t.supplier.merge(late, left_on="s_suppkey", right_on="l_suppkey")
        .merge(t.orders, left_on="l_orderkey", right_on="o_orderkey")
        .merge(t.nation, left_on="s_nationkey", right_on="n_nationkey")
        .merge(involved, on="l_orderkey")
        .merge(at_fault, on="l_orderkey")
    )
    alone = (waits.suppliers > 1) & (waits.late_suppliers == 1)
    waits = waits[(waits.o_orderstatus == "F") & (waits.n_name == "SAUDI ARABIA") & alone]
    counts = waits.groupby("s_name").agg(numwait=("l_orderkey", "size")).reset_index()
    return t.head(counts.sort_values(["numwait", "s_name"], ascending=[False, True]), 100)


def q22(t: Tables) -> Any:
    """Global sales opportunity."""
    customers = t.customer
    customers = customers.assign(cntrycode=customers.c_phone.str[:2])
    customers = customers[customers.cntrycode.isin(["13", "31", "23", "29", "30", "18", "17"])]
    rich = customers[customers.c_acctbal > customers.c_acctbal[customers.c_acctbal > 0].mean()]
    idle = rich.merge(t.orders, how="left_anti", left_on="c_custkey", right_on="o_custkey")
    totals = idle.groupby("cntrycode").agg(numcust=("c_acctbal", "size"), totacctbal=("c_acctbal", "sum"))
    return t.compute(totals.reset_index())
