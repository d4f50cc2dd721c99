"""The common `.str` methods, on text that repeats (city, product) and text that does not (email)."""

from typing import Any

from bench.workloads.parquet import orders_workload

PATTERN = r"[aeiou]\d{2}7"


def _clean_dask_api(_: Any, orders: Any) -> Any:
    return orders.assign(
        email=orders.email.str.strip().str.lower(),
        city=orders.city.str.slice(0, 3).str.upper(),
        product=orders["product"].str.replace(", ", " "),
        length=orders.email.str.len(),
    )[["email", "city", "product", "length"]]


def _clean_polars(pl: Any, orders: Any) -> Any:
    return orders.select(
        pl.col("email").str.strip_chars().str.to_lowercase(),
        pl.col("city").str.slice(0, 3).str.to_uppercase(),
        pl.col("product").str.replace_all(", ", " ", literal=True),
        length=pl.col("email").str.len_chars(),
    )


def _search_dask_api(_: Any, orders: Any) -> Any:
    found = orders[orders.email.str.contains(PATTERN) | orders["product"].str.startswith("Pipe")]
    return found[found.email.str.endswith(".com")].status.value_counts()


def _search_polars(pl: Any, orders: Any) -> Any:
    email = pl.col("email").str
    found = orders.filter(email.contains(PATTERN) | pl.col("product").str.starts_with("Pipe"))
    return found.filter(email.ends_with(".com")).group_by("status").len().sort("len", descending=True)


WORKLOADS = [
    orders_workload(
        "strings/clean",
        _clean_dask_api,
        _clean_polars,
        "SELECT lower(trim(email)), upper(left(city, 3)), replace(product, ', ', ' '), length(email) "
        "FROM orders",
    ),
    orders_workload(
        "strings/search",
        _search_dask_api,
        _search_polars,
        # `~` matches the whole text in DuckDB and any part in DataFusion; with `.*` they agree.
        f"SELECT status, count(*) FROM orders WHERE (email ~ '.*{PATTERN}.*' "
        "OR starts_with(product, 'Pipe')) AND ends_with(email, '.com') GROUP BY 1 ORDER BY 2 DESC",
    ),
]
