import csv
import io
import random

import pytest

import shoal.dataframe as dd
from checks import assert_same, check_csv, check_query, pandas_csv

LAYOUTS = {
    "no final newline": "a,b\n1,x\n2,y",
    "ends in a separator": "a,b\n1,x\n2,",
    "ends in a quote": 'a,b\n1,x\n2,"y"',
    "byte order mark": "\ufeffa,b\n1,x\n",
    "byte order mark before a quote": '\ufeff"a",b\n1,x\n',
    "crlf": "a,b\r\nx,1\r\ny,\r\n\r\nz,3\r\n",
    "bare carriage returns": "a,b\rx,1\ry,2\r",
    "mixed line ends": "a,b\r\n1,x\n2,y\r\n",
    "blank lines": "\n\na,b\n\n1,x\n\n\n\n2,y\n\n",
    "lines of spaces": "a,b\n1,x\n   \n2,y\n",
    "one column with blanks": 'a\n1\n\n""\n2\n',
    "short rows": "a,b,c\n1,2,x\n3\n4,5\n6,7,y\n",
    "only separators": "a,b\n,\n1,x\n,\n",
    "quoted separators": 'a,b\n"x,y",1\n",",2\n',
    "doubled quotes": 'a,b\n"say ""hi""",1\n"""",2\n"""""",3\n',
    "quoted line ends": 'a,b\n"x\ny",1\n"\n\n",2\n"x\r\ny",3\n',
    "quoted text that looks like rows": 'a,b\n1,"2,x\n3,y\n4,z"\n5,w\n',
    "quoted header": '"a,1","b\n2"\n1,2\n',
    "quotes inside bare fields": 'a,b\n5" pipe,1\nx,"y\nz"\n2\'3",3\n',
    "text after a closing quote": 'a,b\n"x"y,1\n',
    "space before a quote": 'a,b\n1, "x"\n',
    "multibyte text": "名前,b\n東京,1\n🐟,2\n",
    "duplicate names": "a,a,a.1,b,a\n1,2,3,4,5\n",
    "empty names": ",a,,\n1,2,3,4\n",
    "padded and numeric names": " a ,1,NA\n1,2,3\n",
    "header alone": "a,b\n",
    "header alone without newline": "a,b",
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layout_reads_like_pandas_wherever_blocks_are_cut(write, layout):
    path = write(LAYOUTS[layout])
    check_csv(path, blocksizes=(None, 1, 2, 3, 5, 8, 13))
    check_query("len(df)", dd.read_csv(path, blocksize=4), pandas_csv(path))


@pytest.mark.parametrize("seed", range(12))
def test_random_awkward_text(write, seed):
    rng = random.Random(seed)
    pieces = ["a", "word " * 9, ",", '"', "\n", "\r\n", " ", "é", "🐟"]
    text = io.StringIO()
    writer = csv.writer(text, quoting=rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
    writer.writerow(["left", "n", "right"])
    for n in range(200):
        left, right = ("".join(rng.choices(pieces, k=rng.randrange(7))) for _ in range(2))
        writer.writerow([left, n, right])
    path = write(text.getvalue())
    check_csv(path, blocksizes=(None, rng.randrange(40, 200), rng.randrange(200, 3000)))
    check_query("df[df.n % 7 == 0].right", dd.read_csv(path, blocksize=500), pandas_csv(path))


def test_a_field_much_longer_than_a_block(write):
    check_csv(write('a,b\n1,x\n2,"' + "3,y\n" * 500_000 + '"\n4,z\n'), blocksizes=(None, 100_000))


def test_very_many_columns(write):
    check_csv(write("".join(",".join(map(str, range(n, n + 1200))) + "\n" for n in range(4))), (None, 5000))


def test_a_file_with_no_rows_among_others(write):
    paths = [write("a,b\n", "0.csv"), write("a,b\n1,x\n", "1.csv"), write("a,b\n", "2.csv")]
    assert_same(dd.read_csv(paths).compute(), pandas_csv(paths[1]))


PLAIN_TWIN = "city,people,area\nOslo,709,454.12\nBern,134,-51.6\nRiga,605,\n"


@pytest.mark.parametrize("separator", [";", "\t", "|"])
@pytest.mark.parametrize("decimal", [".", ","])
@pytest.mark.parametrize("blocksize", [None, 20])
def test_a_plain_separator_is_detected(write, separator, decimal, blocksize):
    path = write(PLAIN_TWIN.replace(",", separator).replace(".", decimal))
    assert_same(dd.read_csv(path, blocksize=blocksize).compute(), pandas_csv(write(PLAIN_TWIN, "twin.csv")))


@pytest.mark.parametrize(
    "text", ['name;note\n"Doe, J";"a;b"\nRoe;c\n', "name;n\nDoe, J;1\nRoe, K;2\n", "\ufeffa;b\r\n1;2\r\n"]
)
def test_detection_copes_with_quotes_commas_in_text_and_marks(write, text):
    path = write(text)
    assert_same(dd.read_csv(path).compute(), pandas_csv(path, sep=";"))


@pytest.mark.parametrize("text", ["id,tags\n1,a;b;c\n2,d;e;f\n", "tags\na;b\nc;d\n", '"a;b"\n"1;2"\n'])
def test_a_comma_file_is_not_second_guessed(write, text):
    check_csv(write(text))


@pytest.mark.parametrize("text", ["a|b,c\n1|2,3\n", "item;price, EUR\nink;1,5\n"])
def test_two_separators_that_both_fit_are_refused(write, text):
    with pytest.raises(ValueError, match=r"ambiguous.*sep="):
        dd.read_csv(write(text))


def test_an_explicit_separator_turns_detection_off(write):
    check_csv(write("a;b\n1;2\n"), sep=",")
    check_csv(write("a;b\n1,5;2\n"), sep=";")


@pytest.mark.parametrize(("way_out", "value"), [("decimal", ","), ("thousands", ",")])
def test_an_ambiguous_comma_is_refused_until_explained(write, way_out, value):
    path = write("item;amount\nink;1,234\npen;5,678\n")
    with pytest.raises(ValueError, match=way_out) as caught:
        dd.read_csv(path).compute()
    assert "1,234" in str(caught.value)
    assert_same(
        dd.read_csv(path, **{way_out: value}).compute(), pandas_csv(path, sep=";", **{way_out: value})
    )


@pytest.mark.parametrize("separator", [",", ";"])
def test_a_title_above_the_header_is_named_as_the_cause(write, separator):
    path = write("Cities of Europe\n" + PLAIN_TWIN.replace(",", separator))
    with pytest.raises(ValueError, match="skiprows"):
        dd.read_csv(path).compute()
    assert_same(dd.read_csv(path, skiprows=1).compute(), pandas_csv(path, sep=separator, skiprows=1))
