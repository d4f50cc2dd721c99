"""A write that fails, is killed or is refused leaves what was there before."""

import itertools
import signal

import pandas as pd
import pytest
from io_cases import contents

import shoal.dataframe as dd
from checks import assert_same, run_python

OLD = pd.DataFrame({"n": range(8), "key": list("ab") * 4})
NEW = OLD.assign(n=OLD.n + 100)
REFUSALS = (ValueError, OSError)

# The call that wrote the old data, and one that would change it. Both are methods of a frame.
WRITES = {
    "overwrite": ("to_parquet(out)", "to_parquet(out, overwrite=True)"),
    "same names": ("to_parquet(out)", "to_parquet(out)"),
    "append": ("to_parquet(out, write_index=False)", "to_parquet(out, write_index=False, append=True)"),
    "hive": ("to_parquet(out, partition_on='key')", "to_parquet(out, partition_on='key', overwrite=True)"),
    "csv parts": ("to_csv(out + '/*.csv')",) * 2,
    "one csv": ("to_csv(out + '/all.csv', single_file=True)",) * 2,
    "csv append": (
        "to_csv(out + '/all.csv', single_file=True)",
        "to_csv(out + '/all.csv', single_file=True, mode='a', header=False)",
    ),
}


@pytest.fixture
def out(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out"


def in_four(eager):
    return dd.from_pandas(eager, npartitions=4)


def call(method, lazy, out):
    eval(f"df.{method}", {"df": lazy, "out": str(out)})


def failing_late(lazy):
    calls = itertools.count(1)

    def fail_on_the_last(part):
        if next(calls) == lazy.npartitions:
            raise ZeroDivisionError
        return part

    return lazy.map_partitions(fail_on_the_last, meta=NEW[:0])


@pytest.mark.parametrize("kind", WRITES)
def test_a_failing_task_changes_nothing(shared_memory_scheduler, tmp_path, out, kind):
    first, second = WRITES[kind]
    call(first, in_four(OLD), out)
    before = contents(tmp_path)
    with pytest.raises(ZeroDivisionError):
        call(second, failing_late(in_four(NEW)), out)
    assert contents(tmp_path) == before


def test_a_failed_first_write_leaves_no_files(tmp_path):
    with pytest.raises(ZeroDivisionError):
        failing_late(in_four(NEW)).to_parquet(tmp_path / "new")
    assert not contents(tmp_path)


@pytest.mark.parametrize("kind", ["overwrite", "append"])
def test_a_killed_write_leaves_the_old_data_and_can_be_run_again(out, kind):
    first, second = WRITES[kind]
    call(first, in_four(OLD), out)
    before = contents(out)
    status = run_python(
        f"""
        import itertools, os, signal

        if child := os.fork():
            print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
            raise SystemExit

        import pandas as pd
        import shoal
        import shoal.dataframe as dd

        calls = itertools.count(1)

        def die_on_the_last(part):
            if next(calls) == 4:
                os.kill(os.getpid(), signal.SIGKILL)
            return part

        new, out = pd.DataFrame({NEW.to_dict("list")}), os.environ["OUT"]
        with shoal.config.set(scheduler="synchronous"):
            dd.from_pandas(new, npartitions=4).map_partitions(die_on_the_last, meta=new[:0]).{second}
        """,
        OUT=str(out),
    )
    assert int(status) == -signal.SIGKILL
    assert before.items() <= contents(out).items()
    assert_same(dd.read_parquet(out).compute(), OLD)
    assert_same(pd.read_parquet(out), OLD)

    call(second, in_four(NEW), out)
    want = pd.concat([OLD, NEW], ignore_index=True) if kind == "append" else NEW
    assert_same(dd.read_parquet(out).compute(), want)


def test_a_full_disk_names_the_file_and_changes_nothing(tmp_path):
    for kind, (first, _) in WRITES.items():
        (tmp_path / kind).mkdir()
        call(first, in_four(OLD), tmp_path / kind)
    before = contents(tmp_path)
    # One interpreter tries every kind of write, since starting it is most of the cost.
    messages = run_python(
        f"""
        import os, resource, signal
        import numpy as np
        import pandas as pd
        import shoal.dataframe as dd

        numbers = np.random.default_rng(0).integers(0, 2**62, 40_000)
        df = dd.from_pandas(pd.DataFrame(dict(n=numbers, key="a")), npartitions=4)
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))
        for kind, (_, method) in {WRITES}.items():
            out = os.path.join(os.environ["ROOT"], kind)
            try:
                eval("df." + method)
                print("no error")
            except OSError as error:
                print(repr(str(error)))
        """,
        ROOT=str(tmp_path),
        PYTHONDONTWRITEBYTECODE="1",
    )
    for kind, message in zip(WRITES, messages.splitlines(), strict=True):
        assert str(tmp_path / kind) in message
        assert (".csv" if "csv" in kind else ".parquet") in message
    assert contents(tmp_path) == before


def test_the_same_parts_can_be_written_again(out):
    in_four(OLD).to_parquet(out)
    in_four(NEW).to_parquet(out)
    assert_same(pd.read_parquet(out), NEW)


@pytest.mark.parametrize("kind", ["same names", "csv parts"])
def test_a_write_that_would_leave_stale_parts_is_refused(tmp_path, out, kind):
    first, second = WRITES[kind]
    call(first, in_four(OLD), out)
    before = contents(tmp_path)
    with pytest.raises(REFUSALS, match=str(out)):
        call(second, dd.from_pandas(NEW, npartitions=2), out)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("spelling", [".", "../out", "{out}", "{out}/"])
def test_overwriting_the_working_directory_is_refused(monkeypatch, out, spelling):
    in_four(OLD).to_parquet(out)
    before = contents(out)
    monkeypatch.chdir(out)
    with pytest.raises(REFUSALS, match="working directory"):
        in_four(NEW).to_parquet(spelling.format(out=out), overwrite=True)
    assert contents(out) == before


@pytest.mark.parametrize("foreign", ["notes.txt", "drafts/notes.txt", "key=a/notes.txt"])
def test_overwriting_a_folder_with_foreign_files_is_refused(out, foreign):
    in_four(OLD).to_parquet(out)
    (out / foreign).parent.mkdir(exist_ok=True)
    (out / foreign).write_text("keep me")
    before = contents(out)
    with pytest.raises(REFUSALS, match=r"notes\.txt|drafts"):
        in_four(NEW).to_parquet(out, overwrite=True)
    assert contents(out) == before
