"""`visualize`, `explain(analyze=True)` and the displays."""

import re
from xml.etree import ElementTree

import pandas as pd
import pytest

import shoal
import shoal.array as da
import shoal.bag as db
import shoal.dataframe as dd
from shoal import _engine
from shoal.diagnostics import task_events

MARKUP = 'a<b x="1">&\\'


def texts(picture):
    """Where each line of text is."""
    lines = ElementTree.fromstring(picture.data).iter("{http://www.w3.org/2000/svg}text")
    return [(line.text, float(line.get("x")), float(line.get("y"))) for line in lines]


def never(*_):
    raise AssertionError("it was computed")


def collections():
    rows = dd.from_pandas(pd.DataFrame({MARKUP: range(6)}), npartitions=2)
    frame = rows.map_partitions(never, meta=rows._meta)
    bag = db.range(6, npartitions=2).map(never)
    array = da.ones((4, 6), chunks=2).map_blocks(never, dtype=float)
    return [shoal.delayed(never)(), frame, frame[MARKUP], frame[MARKUP].sum(), bag, bag.count(), array]


@pytest.mark.parametrize("optimize_graph", [False, True])
def test_every_collection_is_drawn_without_being_computed(optimize_graph):
    for lazy in collections():
        assert any("never" in text for text, *_ in texts(lazy.visualize(None, optimize_graph=optimize_graph)))


def test_displays_compute_nothing_and_keep_text_as_text():
    lazy, start = [*collections(), (ones := da.ones(9))[ones > 0], da.ones((2, 0, 3, 4))], _engine.mark()
    pages = [item._repr_html_() for item in lazy if hasattr(type(item), "_repr_html_")]
    assert all(map(repr, lazy)) and not task_events(start)
    shown = ["".join(ElementTree.fromstring(page).itertext()) for page in pages]
    assert MARKUP in shown[0] and MARKUP in shown[1]
    assert any("192 B32 B" in text and "(4, 6)(2, 2)" in text for text in shown)


@pytest.mark.parametrize(
    ("rankdir", "axis", "sign"), [("BT", 2, -1), ("TB", 2, 1), ("LR", 1, 1), ("RL", 1, -1)]
)
def test_rankdir(rankdir, axis, sign):
    first, second = texts(shoal.delayed(abs)(shoal.delayed(int)()).visualize(None, rankdir=rankdir))
    assert (first[0], second[0]) == ("int", "abs") and sign * (second[axis] - first[axis]) > 0


def test_files_and_formats(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    task = shoal.delayed(int)()
    (
        task.visualize(),
        task.visualize("a.svg"),
        shoal.visualize({"x": [task]}, filename=tmp_path / "b", format="dot"),
    )
    starts = {path.name: path.read_bytes()[:4] for path in tmp_path.iterdir()}
    assert starts == {"mydask.png": b"\x89PNG", "a.svg": b"<svg", "b.dot": b"digr"}
    for wrong, message in (({"filename": "c.pdf"}, "png, svg or dot"), ({"rankdir": "up"}, "rankdir")):
        with pytest.raises(ValueError, match=message):
            task.visualize(**wrong)


def test_names_stay_text():
    def task():
        return 1

    task.__name__ = MARKUP + "\0"
    lazy = shoal.delayed(task)()
    assert texts(lazy.visualize(None))[0][0] == MARKUP + " "
    assert rb'label="a<b x=\"1\">&amp;\\ "' in lazy.visualize(None, "dot").data


def test_a_large_graph_folds_by_operation():
    value = 0
    for _ in range(5000):
        value = shoal.delayed(abs)(shoal.delayed(int)(value))
    assert [text for text, *_ in texts(value.visualize(None))] == ["int", "5000 tasks", "abs", "5000 tasks"]


def test_explain_adds_what_was_measured(capsys):
    rows = dd.from_pandas(pd.DataFrame({"key": [1, 2, 3, 4] * 250, "x": range(1000)}), npartitions=4)
    totals = rows[rows.x >= 100].groupby("key").x.sum()
    totals.explain()
    plain = capsys.readouterr().out
    totals.explain(analyze=True)
    measured = capsys.readouterr().out
    assert re.findall(r"  <(\d+) rows, .* m?s in \d+ tasks?>", measured) == ["4", "4", "900"]
    assert re.sub(r"  <\d.*>", "", measured) == plain
