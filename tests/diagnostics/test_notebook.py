"""A notebook like those that teach Dask, in a real kernel."""

import nbformat
from nbclient import NotebookClient

CELLS = {
    "client": """
import time
import shoal, shoal.array as da, shoal.bag as db
from shoal.distributed import Client, progress
client = Client(n_workers=2, threads_per_worker=1, dashboard_address=":0")
client""",
    "cluster": "client.cluster",
    "array": "da.random.random((10_000, 10_000), chunks=(1000, 1000))",
    "frame": "shoal.datasets.timeseries()",
    "bag": "db.from_sequence(range(10), npartitions=2).map(abs)",
    "graph": "inc = shoal.delayed(lambda x: x + 1)\nshoal.delayed(max)(inc(1), inc(2)).visualize()",
    "future": "future = client.submit(abs, -1)\nfuture.result()\nfuture",
    "progress": "progress(client.map(abs, range(5)))\ntime.sleep(0.5)",
    "long": "from shoal import _computation\n_computation.SECONDS_BEFORE_A_BAR = 0\n"
    "shoal.delayed(time.sleep)(0.3).compute()",
    "failure": "def invert(x):\n    return 1 / x\n\nshoal.delayed(invert)(0).compute(scheduler='threads')",
    "origin": "import json, urllib.request as web\n"
    "link = client.dashboard_link.replace('status', 'api/state')\n"
    "json.load(web.build_opener(web.ProxyHandler({})).open(link))['computations'][0]['origin']",
}


def test_the_displays(tmp_path, monkeypatch):
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, CELLS.values())))
    NotebookClient(
        notebook, timeout=120, allow_errors=True, resources={"metadata": {"path": tmp_path}}
    ).execute()
    outputs = {name: cell.outputs for name, cell in zip(CELLS, notebook.cells, strict=True)}
    assert [name for name in outputs if any("ename" in output for output in outputs[name])] == ["failure"]

    def shown(name, kind="text/html"):
        return outputs[name][-1].data[kind]

    assert 'href="http://127.0.0.1:' in shown("client") and "LocalCluster" in shown("cluster")
    assert all(part in shown("array") for part in ("762.94 MiB", "7.63 MiB", "(1000, 1000)", "<svg"))
    assert "float64" in shown("frame") and "npartitions=30" in shown("frame", "text/plain")
    assert "Partitions" in shown("bag") and "finished" in shown("future")
    assert shown("graph", "image/png") and (tmp_path / "mydask.png").exists()
    assert "100%" in shown("progress")
    # The bar that nobody asked for has come and gone.
    assert [output.data for output in outputs["long"]] == [{"text/plain": ""}]
    assert shown("origin", "text/plain") == "'In[10]:4'"
