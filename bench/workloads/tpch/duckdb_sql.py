"""TPC-H in DuckDB's SQL, on exact decimals.

Where a small scale can leave a sum with no rows, `coalesce` makes it 0, as it is in pandas and Polars.
"""

from typing import Any

from bench.workloads.tpch import schema


class Tables:
    """A connection with a view over each file."""

    def __init__(self, duckdb: Any, folder: str) -> None:
        self.connection = duckdb.connect()
        self.scale_factor = schema.scale_factor(folder)
        for name in schema.TABLES:
            self.connection.read_parquet(schema.path(folder, name)).create_view(name)

    def sql(self, query: str) -> Any:
        return self.connection.execute(query).df()


def q01(t: Tables) -> Any:
    return t.sql("""
        SELECT l_returnflag, l_linestatus, sum(l_quantity), sum(l_extendedprice),
            sum(l_extendedprice * (1 - l_discount)), sum(l_extendedprice * (1 - l_discount) * (1 + l_tax)),
            avg(l_quantity), avg(l_extendedprice), avg(l_discount), count(*)
        FROM lineitem WHERE l_shipdate <= DATE '1998-09-02'
        GROUP BY 1, 2 ORDER BY 1, 2
    """)


def q02(t: Tables) -> Any:
    return t.sql("""
        SELECT s_acctbal, s_name, n_name, p_partkey, p_mfgr, s_address, s_phone, s_comment
        FROM part, supplier, partsupp, nation, region
        WHERE p_partkey = ps_partkey AND s_suppkey = ps_suppkey
            AND s_nationkey = n_nationkey AND n_regionkey = r_regionkey
            AND p_size = 15 AND p_type LIKE '%BRASS' AND r_name = 'EUROPE'
            AND ps_supplycost = (
                SELECT min(ps_supplycost) FROM partsupp, supplier, nation, region
                WHERE p_partkey = ps_partkey AND s_suppkey = ps_suppkey
                    AND s_nationkey = n_nationkey AND n_regionkey = r_regionkey AND r_name = 'EUROPE')
        ORDER BY s_acctbal DESC, n_name, s_name, p_partkey LIMIT 100
    """)


def q03(t: Tables) -> Any:
    return t.sql("""
        SELECT l_orderkey, sum(l_extendedprice * (1 - l_discount)) AS revenue, o_orderdate, o_shippriority
        FROM customer, orders, lineitem
        WHERE c_custkey = o_custkey AND o_orderkey = l_orderkey AND c_mktsegment = 'BUILDING'
            AND o_orderdate < DATE '1995-03-15' AND l_shipdate > DATE '1995-03-15'
        GROUP BY ALL ORDER BY revenue DESC, o_orderdate LIMIT 10
    """)


def q04(t: Tables) -> Any:
    return t.sql("""
        SELECT o_orderpriority, count(*) FROM orders
        WHERE o_orderdate >= DATE '1993-07-01' AND o_orderdate < DATE '1993-10-01'
            AND EXISTS (FROM lineitem WHERE l_orderkey = o_orderkey AND l_commitdate < l_receiptdate)
        GROUP BY 1 ORDER BY 1
    """)


def q05(t: Tables) -> Any:
    return t.sql("""
        SELECT n_name, sum(l_extendedprice * (1 - l_discount)) AS revenue
        FROM customer, orders, lineitem, supplier, nation, region
        WHERE c_custkey = o_custkey AND o_orderkey = l_orderkey AND l_suppkey = s_suppkey
            AND c_nationkey = s_nationkey AND s_nationkey = n_nationkey AND n_regionkey = r_regionkey
            AND r_name = 'ASIA' AND o_orderdate >= DATE '1994-01-01' AND o_orderdate < DATE '1995-01-01'
        GROUP BY 1 ORDER BY revenue DESC
    """)


def q06(t: Tables) -> Any:
    return t.sql("""
        SELECT sum(l_extendedprice * l_discount) FROM lineitem
        WHERE l_shipdate >= DATE '1994-01-01' AND l_shipdate < DATE '1995-01-01'
            AND l_discount BETWEEN 0.05 AND 0.07 AND l_quantity < 24
    """)


def q07(t: Tables) -> Any:
    return t.sql("""
        SELECT supp.n_name, cust.n_name, year(l_shipdate), sum(l_extendedprice * (1 - l_discount))
        FROM supplier, lineitem, orders, customer, nation AS supp, nation AS cust
        WHERE s_suppkey = l_suppkey AND l_orderkey = o_orderkey AND o_custkey = c_custkey
            AND s_nationkey = supp.n_nationkey AND c_nationkey = cust.n_nationkey
            AND (supp.n_name = 'FRANCE' AND cust.n_name = 'GERMANY'
                OR supp.n_name = 'GERMANY' AND cust.n_name = 'FRANCE')
            AND l_shipdate BETWEEN DATE '1995-01-01' AND DATE '1996-12-31'
        GROUP BY 1, 2, 3 ORDER BY 1, 2, 3
    """)


def q08(t: Tables) -> Any:
    return t.sql("""
        SELECT year(o_orderdate),
            sum(CASE WHEN supp.n_name = 'BRAZIL' THEN l_extendedprice * (1 - l_discount) ELSE 0 END)
                / sum(l_extendedprice * (1 - l_discount))
        FROM part, supplier, lineitem, orders, customer, nation AS cust, nation AS supp, region
        WHERE p_partkey = l_partkey AND s_suppkey = l_suppkey AND l_orderkey = o_orderkey
            AND o_custkey = c_custkey AND c_nationkey = cust.n_nationkey
            AND s_nationkey = supp.n_nationkey AND cust.n_regionkey = r_regionkey
            AND r_name = 'AMERICA' AND p_type = 'ECONOMY ANODIZED STEEL'
            AND o_orderdate BETWEEN DATE '1995-01-01' AND DATE '1996-12-31'
        GROUP BY 1 ORDER BY 1
    """)


def q09(t: Tables) -> Any:
    return t.sql("""
        SELECT n_name, year(o_orderdate), sum(l_extendedprice * (1 - l_discount) - ps_supplycost * l_quantity)
        FROM part, supplier, lineitem, partsupp, orders, nation
        WHERE p_partkey = l_partkey AND s_suppkey = l_suppkey AND l_suppkey = ps_suppkey
            AND l_partkey = ps_partkey AND l_orderkey = o_orderkey AND s_nationkey = n_nationkey
            AND p_name LIKE '%green%'
        GROUP BY 1, 2 ORDER BY 1, 2 DESC
    """)


def q10(t: Tables) -> Any:
    return t.sql("""
        SELECT c_custkey, c_name, sum(l_extendedprice * (1 - l_discount)) AS revenue,
            c_acctbal, n_name, c_address, c_phone, c_comment
        FROM customer, orders, lineitem, nation
        WHERE c_custkey = o_custkey AND o_orderkey = l_orderkey AND c_nationkey = n_nationkey
            AND o_orderdate >= DATE '1993-10-01' AND o_orderdate < DATE '1994-01-01' AND l_returnflag = 'R'
        GROUP BY ALL ORDER BY revenue DESC LIMIT 20
    """)


def q11(t: Tables) -> Any:
    return t.sql(f"""
        WITH stock AS (
            SELECT ps_partkey, ps_supplycost * ps_availqty AS worth FROM partsupp, supplier, nation
            WHERE ps_suppkey = s_suppkey AND s_nationkey = n_nationkey AND n_name = 'GERMANY')
        SELECT ps_partkey, sum(worth) FROM stock
        GROUP BY 1 HAVING sum(worth) > (SELECT sum(worth) * {0.0001 / t.scale_factor:.12f} FROM stock)
        ORDER BY 2 DESC
    """)


def q12(t: Tables) -> Any:
    return t.sql("""
        SELECT l_shipmode, count(*) FILTER (o_orderpriority IN ('1-URGENT', '2-HIGH')),
            count(*) FILTER (o_orderpriority NOT IN ('1-URGENT', '2-HIGH'))
        FROM orders, lineitem
        WHERE o_orderkey = l_orderkey AND l_shipmode IN ('MAIL', 'SHIP')
            AND l_commitdate < l_receiptdate AND l_shipdate < l_commitdate
            AND l_receiptdate >= DATE '1994-01-01' AND l_receiptdate < DATE '1995-01-01'
        GROUP BY 1 ORDER BY 1
    """)


def q13(t: Tables) -> Any:
    return t.sql("""
        WITH counts AS (
            SELECT c_custkey, count(o_orderkey) AS c_count
            FROM customer
            LEFT JOIN orders ON c_custkey = o_custkey AND o_comment NOT LIKE '%special%requests%'
            GROUP BY 1)
        SELECT c_count, count(*) FROM counts GROUP BY 1 ORDER BY 2 DESC, 1 DESC
    """)


def q14(t: Tables) -> Any:
    return t.sql("""
        SELECT 100 * sum(CASE WHEN p_type LIKE 'PROMO%' THEN l_extendedprice * (1 - l_discount) ELSE 0 END)
            / sum(l_extendedprice * (1 - l_discount))
        FROM lineitem, part
        WHERE l_partkey = p_partkey AND l_shipdate >= DATE '1995-09-01' AND l_shipdate < DATE '1995-10-01'
    """)


def q15(t: Tables) -> Any:
    return t.sql("""
        WITH totals AS (
            SELECT l_suppkey, sum(l_extendedprice * (1 - l_discount)) AS total_revenue FROM lineitem
            WHERE l_shipdate >= DATE '1996-01-01' AND l_shipdate < DATE '1996-04-01' GROUP BY 1)
        SELECT s_suppkey, s_name, s_address, s_phone, total_revenue FROM supplier, totals
        WHERE s_suppkey = l_suppkey AND total_revenue = (SELECT max(total_revenue) FROM totals)
        ORDER BY 1
    """)


def q16(t: Tables) -> Any:
    return t.sql("""
        SELECT p_brand, p_type, p_size, count(DISTINCT ps_suppkey) FROM partsupp, part
        WHERE ps_partkey = p_partkey AND p_brand <> 'Brand#45' AND p_type NOT LIKE 'MEDIUM POLISHED%'
            AND p_size IN (49, 14, 23, 45, 19, 3, 36, 9)
            AND ps_suppkey NOT IN (
                SELECT s_suppkey FROM supplier WHERE s_comment LIKE '%Customer%Complaints%')
        GROUP BY 1, 2, 3 ORDER BY 4 DESC, 1, 2, 3
    """)


def q17(t: Tables) -> Any:
    return t.sql("""
        SELECT coalesce(sum(l_extendedprice), 0) / 7 FROM lineitem, part
        WHERE l_partkey = p_partkey AND p_brand = 'Brand#23' AND p_container = 'MED BOX'
            AND l_quantity < (SELECT 0.2 * avg(l_quantity) FROM lineitem WHERE l_partkey = p_partkey)
    """)


def q18(t: Tables) -> Any:
    return t.sql("""
        SELECT c_name, c_custkey, o_orderkey, o_orderdate, o_totalprice, sum(l_quantity)
        FROM customer, orders, lineitem
        WHERE c_custkey = o_custkey AND o_orderkey = l_orderkey
            AND o_orderkey IN (SELECT l_orderkey FROM lineitem GROUP BY 1 HAVING sum(l_quantity) > 300)
        GROUP BY ALL ORDER BY o_totalprice DESC, o_orderdate LIMIT 100
    """)


def q19(t: Tables) -> Any:
    return t.sql("""
        SELECT coalesce(sum(l_extendedprice * (1 - l_discount)), 0) FROM lineitem, part
        WHERE l_partkey = p_partkey AND l_shipmode IN ('AIR', 'AIR REG')
            AND l_shipinstruct = 'DELIVER IN PERSON'
            AND (p_brand = 'Brand#12' AND p_container IN ('SM CASE', 'SM BOX', 'SM PACK', 'SM PKG')
                    AND l_quantity BETWEEN 1 AND 11 AND p_size BETWEEN 1 AND 5
                OR p_brand = 'Brand#23' AND p_container IN ('MED BAG', 'MED BOX', 'MED PKG', 'MED PACK')
                    AND l_quantity BETWEEN 10 AND 20 AND p_size BETWEEN 1 AND 10
                OR p_brand = 'Brand#34' AND p_container IN ('LG CASE', 'LG BOX', 'LG PACK', 'LG PKG')
                    AND l_quantity BETWEEN 20 AND 30 AND p_size BETWEEN 1 AND 15)
    """)


def q20(t: Tables) -> Any:
    return t.sql("""
        SELECT s_name, s_address FROM supplier, nation
        WHERE s_nationkey = n_nationkey AND n_name = 'CANADA' AND s_suppkey IN (
            SELECT ps_suppkey FROM partsupp
            WHERE ps_partkey IN (SELECT p_partkey FROM part WHERE p_name LIKE 'forest%') AND ps_availqty > (
                SELECT 0.5 * sum(l_quantity) FROM lineitem
                WHERE l_partkey = ps_partkey AND l_suppkey = ps_suppkey
                    AND l_shipdate >= DATE '1994-01-01' AND l_shipdate < DATE '1995-01-01'))
        ORDER BY 1
    """)


def q21(t: Tables) -> Any:
    return t.sql("""
        SELECT s_name, count(*) FROM supplier, lineitem AS own, orders, nation
        WHERE s_suppkey = own.l_suppkey AND own.l_orderkey = o_orderkey AND s_nationkey = n_nationkey
            AND o_orderstatus = 'F' AND n_name = 'SAUDI ARABIA' AND own.l_receiptdate > own.l_commitdate
            AND EXISTS (
                FROM lineitem AS other
                WHERE other.l_orderkey = own.l_orderkey AND other.l_suppkey <> own.l_suppkey)
            AND NOT EXISTS (
                FROM lineitem AS other
                WHERE other.l_orderkey = own.l_orderkey AND other.l_suppkey <> own.l_suppkey
                    AND other.l_receiptdate > other.l_commitdate)
        GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 100
    """)


def q22(t: Tables) -> Any:
    return t.sql("""
        WITH chosen AS (
            SELECT c_custkey, c_acctbal, substring(c_phone, 1, 2) AS cntrycode FROM customer
            WHERE cntrycode IN ('13', '31', '23', '29', '30', '18', '17'))
        SELECT cntrycode, count(*), sum(c_acctbal) FROM chosen
        WHERE c_acctbal > (SELECT avg(c_acctbal) FROM chosen WHERE c_acctbal > 0)
            AND NOT EXISTS (FROM orders WHERE o_custkey = c_custkey)
        GROUP BY 1 ORDER BY 1
    """)
