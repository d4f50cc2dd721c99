import pandas as pd
import pytest
import sqlalchemy as sa

from checks import assert_same, partitioned
from shoal.dataframe import read_sql, read_sql_query, read_sql_table

VISITS = pd.DataFrame(
    {
        "id": [1, 2, 3, 5, 8, 13, 21],
        "name": ["Al", "Bo", "Cy", "O'Neil", "Pat", "Sam", "Zoë"],
        "fee": [None, None, 2.5, 3, 4, 5, 6],
        "day": pd.date_range("2021-01-01", periods=7, unit="us"),
    }
)


@pytest.fixture
def uri(tmp_path):
    uri = f"sqlite:///{tmp_path}/clinic.db"
    VISITS.to_sql("visits", uri, index=False)
    return uri


@pytest.mark.parametrize(
    ("index", "options", "partitions"),
    [
        ("id", {}, 1),
        ("id", {"npartitions": 5}, 5),
        ("id", {"npartitions": 99}, 20),
        ("id", {"divisions": [1, 3, 21]}, 2),
        ("day", {"npartitions": 3}, 3),
        ("name", {"divisions": ["A", "O'Neil", "Zz"]}, 2),
    ],
)
def test_read_a_table(any_scheduler, uri, index, options, partitions):
    lazy = read_sql_table("visits", uri, index, **options)
    assert lazy.npartitions == partitions
    assert_same(lazy.compute(), VISITS.set_index(index))


def test_limits_columns_and_sizes(uri):
    lazy = read_sql("visits", uri, "id", limits=(2, 8), columns=["fee"], npartitions=2)
    assert lazy.divisions == (2, 5, 8)
    assert_same(lazy.compute(), VISITS.set_index("id").loc[2:8, ["fee"]])
    assert read_sql("visits", uri, "id", bytes_per_chunk=100).npartitions > 1


def test_rows_without_a_label_come_last(uri):
    assert read_sql_table("visits", uri, "fee", npartitions=2).id.compute().tolist() == [
        3,
        5,
        8,
        13,
        21,
        1,
        2,
    ]


@pytest.mark.parametrize("name", ["O'Neil", "nobody"])
def test_read_a_query(uri, name):
    query = sa.select(sa.column("id"), sa.column("name")).select_from(sa.table("visits"))
    got = read_sql_query(query.where(sa.column("name") == name), uri, "id", npartitions=2).compute()
    assert got.name.to_dict() == VISITS[VISITS.name == name].set_index("id").name.to_dict()


@pytest.mark.parametrize("parallel", [False, True])
def test_to_sql(any_scheduler, uri, parallel):
    lazy = partitioned(VISITS, [0, 3, 0, 4])
    lazy.to_sql("copy", uri, index=False, parallel=parallel)
    got = pd.read_sql_table("copy", uri)
    assert_same(
        got.sort_values("id", ignore_index=True) if parallel else got, pd.read_sql_table("visits", uri)
    )
    with pytest.raises(ValueError, match="already exists"):
        lazy.to_sql("copy", uri)
    lazy.to_sql("copy", uri, index=False, if_exists="append", compute=False).compute()
    assert pd.read_sql_table("copy", uri).id.tolist() == [*got.id, *VISITS.id]
    lazy[lazy.id < 0].to_sql("copy", uri, if_exists="replace")
    assert pd.read_sql_table("copy", uri).shape == (0, 5)


@pytest.mark.parametrize(
    ("read", "error", "message"),
    [
        (lambda uri: read_sql_table("guests", uri, "id"), ValueError, "no table 'guests'"),
        (lambda uri: read_sql_table("visits", uri, "key"), KeyError, "no column 'key'"),
        (lambda uri: read_sql_table("visits", uri, "name", npartitions=2), TypeError, "needs divisions"),
        (lambda uri: read_sql_table("visits", sa.create_engine(uri), "id"), TypeError, "URI"),
        (lambda uri: read_sql_query("SELECT 1", uri, "id"), TypeError, "SQLAlchemy select"),
    ],
)
def test_bad_reads(uri, read, error, message):
    with pytest.raises(error, match=message):
        read(uri)
