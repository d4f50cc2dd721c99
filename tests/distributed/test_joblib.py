import os
import subprocess
import sys

import joblib
import numpy as np
import pytest
from cluster_support import pids
from sklearn.datasets import make_classification
from sklearn.model_selection import GridSearchCV
from sklearn.tree import DecisionTreeClassifier


def test_a_search_gives_scikit_learns_own_answer(client):
    rows, labels = make_classification(500, random_state=0)
    search = GridSearchCV(DecisionTreeClassifier(random_state=0), {"max_depth": [1, 2, 3]}, cv=2)
    expected = search.fit(rows, labels).cv_results_["mean_test_score"]
    with joblib.parallel_config(backend="shoal", scatter=[rows]):
        np.testing.assert_array_equal(search.fit(rows, labels).cv_results_["mean_test_score"], expected)


def test_calls_run_on_the_workers_and_errors_come_back(client):
    with joblib.parallel_config(backend="shoal"):
        assert set(joblib.Parallel()(joblib.delayed(os.getpid)() for _ in range(20))) <= pids(client)
        with pytest.raises(ValueError, match="'x'"):
            joblib.Parallel()(joblib.delayed(int)(text, base=2) for text in "10x" * 10)
        calls = (joblib.delayed(int)(f"{n:b}", base=2) for n in range(300))
        assert list(joblib.Parallel(return_as="generator")(calls)) == list(range(300))


def test_an_unchanged_program_that_imports_joblib_last(tmp_path):
    (program := tmp_path / "program.py").write_text(
        "import os\n"
        "from dask.distributed import Client\n"
        "client = Client(n_workers=1, threads_per_worker=1)\n"
        "import joblib\n"
        "with joblib.parallel_backend('dask'):\n"
        "    pids = joblib.Parallel()([joblib.delayed(os.getpid)()])\n"
        "assert pids == list(client.run(os.getpid).values())\n"
        "print('ran')\n"
    )
    assert subprocess.check_output([sys.executable, "-m", "shoal", program], text=True) == "ran\n"
