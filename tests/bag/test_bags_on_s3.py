import json

import shoal.bag as db

DRIVERS = [{"name": f"driver {rank}", "rank": rank} for rank in range(1, 1101)]


def test_records_from_over_a_thousand_keys_despite_failures(s3):
    for number, driver in enumerate(DRIVERS):
        s3.put(f"drivers/{number}.json", json.dumps(driver).encode() + b"\n")
    s3.fail("GET", times=6, every=150)
    drivers = db.read_text(f"{s3.url}/drivers/*.json", storage_options=s3.options).map(json.loads)
    assert drivers.npartitions == len(DRIVERS)
    assert drivers.take(2) == tuple(DRIVERS[:2])
    best = drivers.filter(lambda record: record["rank"] <= 10).map(lambda record: record["name"])
    assert best.compute() == [driver["name"] for driver in DRIVERS[:10]]


def test_a_round_trip_in_blocks_and_compressed(s3):
    lines = db.from_sequence(DRIVERS, npartitions=2).map(json.dumps)
    for extension in ("json", "json.gz"):
        pattern = f"{s3.url}/{extension}/*.{extension}"
        lines.to_textfiles(pattern, storage_options=s3.options)
        assert (
            db.read_text(pattern, blocksize=7000, storage_options=s3.options).map(json.loads).compute()
            == DRIVERS
        )
