import numpy as np
import pandas as pd
import pytest

import shoal.dataframe as dd
from checks import partitioned

ROWS = 60


@pytest.fixture(scope="session")
def sales():
    rng = np.random.default_rng(7)

    def with_gaps(values):
        return pd.Series(values).mask(rng.random(ROWS) < 0.2)

    return pd.DataFrame(
        {
            "n": np.arange(ROWS),
            "units": rng.integers(-4, 9, ROWS),
            "price": rng.normal(20, 9, ROWS),
            "rebate": with_gaps(rng.integers(0, 4, ROWS) / 4),
            "paid": rng.random(ROWS) < 0.6,
            "shop": rng.choice(["north", "east", "West", "süd"], ROWS),
            "clerk": with_gaps(rng.choice(["ann", "bo", "a name too long to be stored inline"], ROWS)),
            "day": with_gaps(pd.Timestamp("2021-03-01") + pd.to_timedelta(rng.integers(0, 5, ROWS), "D")),
        }
    )


@pytest.fixture(scope="session", params=["one partition", "uneven partitions", "csv"])
def lazy_sales(request, sales, tmp_path_factory):
    if request.param == "one partition":
        return dd.from_pandas(sales, npartitions=1)
    if request.param == "uneven partitions":
        return partitioned(sales, [0, 1, 25, 0, 2, 32, 0])
    path = tmp_path_factory.mktemp("sales") / "sales.csv"
    sales.to_csv(path, index=False)
    return dd.read_csv(path, blocksize=700, parse_dates=["day"])
