import pandas as pd
import pytest

import shoal.dataframe as dd
from checks import assert_same


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("a,b\n# note\n1,2\n", {"comment": "#"}),
        ("a   b\n1 2\n3\t4\n", {"sep": r"\s+"}),
        ("a, b\n1, x\n", {"skipinitialspace": True, "usecols": ["b"]}),
        ("a,b\n1,x\n", {"converters": {"b": str.upper}}),
        ("a,b\n1,2\n3,4\n", {"skiprows": lambda row: row == 1}),
        ("a,b,c,d\n1,x,1.5,True\n,,,\n", {"dtype_backend": "numpy_nullable"}),
        ("a,b,c,d\n1,x,1.5,True\n,,,\n", {"dtype_backend": "pyarrow"}),
        ("a,b\n1,x\n", {"engine": "c", "storage_options": None}),
    ],
    ids=str,
)
def test_a_keyword_means_what_it_does_to_pandas(write, text, options):
    path = write(text)
    want = pd.read_csv(path, **options)
    assert_same(dd.read_csv([path, path], **options).compute(), pd.concat([want, want], ignore_index=True))


@pytest.mark.parametrize(
    "text",
    [
        "Population by year\ncountry;2019;2020\nx;1;2\ny;3;4\n",
        "Report 2020\na;b;\n1;2;\n4;5;\n",
        "Report 2020\na;b;c\n1;2;3\n4;5;6\nTotal\nSource: x\n",
        "Sales report\na;b;c\n1;2\n4;5;6\n7;8;9\n",
        "Population\ncountry,2019,2020\nx,1,2\ny,3,4\n",
        "Population by year,,\ncountry,2019,2020\nx,1,2\n",
    ],
)
def test_a_title_is_noticed_above_an_untidy_table(write, text):
    with pytest.raises(ValueError, match=r"title.*skiprows=1"):
        dd.read_csv(write(text))


def test_the_separator_is_found_in_a_very_wide_file(write):
    names = [f"column_number_{number}" for number in range(6000)]
    path = write(";".join(names) + "\n" + ";".join("1" * 6000) + "\n")
    assert list(dd.read_csv(path).columns) == names
