import numpy as np
import pandas as pd
import pytest
from awkward import EAGER, LAZY, check, check_fails, each, run

import shoal.dataframe as dd
from checks import assert_same

NUMBERS = "df[['i', 'f', 'I']]"


@pytest.mark.parametrize(
    "text",
    [
        *each("i u big b", *(f"$.astype('{to}')" for to in ["int8", "uint64", "float32", "bool", "Int64"])),
        *each("g", "$.astype(int)", "$.astype('int8')", "$.astype('float16')"),
        *each("f f32", *(f"$.astype('{to}')" for to in ["float32", "float64", "bool", "Float64"])),
        *each("I F B", "$.astype(float)", "$.astype('Float32')", "$.dropna().astype('int64')"),
        *each("i u big f f32 b I F B s o mixed c t ns sec z d", "$.astype(str)", "$.astype(object)"),
        *each("i f b I s S o c t z", "$.astype('category')", "$.astype('string')"),
        *each("s o c", "$.astype(pd.CategoricalDtype(['hi', 'a-b', '007'], ordered=True))"),
        *each("i g I", "$.astype(pd.CategoricalDtype([3, 2, 99]))"),
        *each("s c", "$.astype(pd.CategoricalDtype(ordered=True))"),
        *each("t ns", "$.astype('datetime64[s]')", "$.astype('datetime64[ns]')", "$.astype('int64')"),
        "df.s.astype(bool)",
        "df.d.astype('timedelta64[s]')",
        "df.z.astype('datetime64[ms, Asia/Kolkata]')",
        "df.u.astype('datetime64[s]')",
        "df.t.dt.normalize().astype(str)",
        "df.big.astype(str).astype('int64')",
        "df.f.astype(str).astype(float)",
        "df.i.astype('int64[pyarrow]')",
        "df.f.dropna().clip(-5, 5).astype(int)",
        "df.astype({'i': float, 's': 'category'})",
        f"{NUMBERS}.astype('float32')",
        "df.i.astype({'i': 'int32'})",
        "df.assign(k=1).k.astype(str)",
        "df.assign(k='x').k.astype('category')",
        "df.s.astype('category')[df.b]",
    ],
)
def test_astype(text):
    check(text)


@pytest.mark.parametrize(
    "text",
    [
        *each("i f f32 I F", "$.fillna(0)", "$.fillna(df.u)"),
        *each("f f32 F", "$.fillna(0.1)", "$.fillna(df.g)", "$.fillna(df.g.max())"),
        *each("s S o", "$.fillna('é')", "$.fillna(df.c.astype(str))"),
        *each("t ns", "$.fillna(pd.Timestamp('2000-01-01'))", "$.fillna('2000-01-01')"),
        *each("i f I B s S o mixed c t z d", "$.dropna()"),
        "df.B.fillna(False)",
        "df.c.fillna('unused')",
        "df.s.astype('category').fillna('007')",
        "df.z.fillna(pd.Timestamp('2000-01-01', tz='UTC'))",
        "df.d.fillna(pd.Timedelta(0))",
        "df.f.fillna('none')",
        "df.f.fillna({3: 9.0})",
        "df.assign(k=nan).k.fillna(df.g)",
        "df.fillna({'f': 1, 's': '?', 'absent': 0})",
        f"{NUMBERS}.fillna(-1)",
        "df[['g', 'F']].fillna(df[['g', 'F']].max())",
        f"{NUMBERS}.fillna(pd.Series({{'f': 2.5}}))",
        f"{NUMBERS}.fillna(df[['g']].rename(columns={{'g': 'f'}}))",
        "df.dropna()",
        "df.dropna(subset='I')",
        "df.dropna(subset=['I', 'F'], how='all')",
        "df.dropna(subset=['I', 'F', 's'], thresh=2)",
        "df.dropna(thresh=19)",
        "df.dropna(subset=[])",
        "df.dropna(subset=[], how='all')",
    ],
)
def test_missing_values(text):
    check(text)


@pytest.mark.parametrize(
    "text",
    [
        *each(
            "i u f f32 b I F B mixed",
            *("$.isin([3, 0, 1, 256])", "$.isin([0.0, 2.5, 1e-7, nan])", "$.isin([True])", "$.isin([])"),
            *("$.isin([3, '3', None])", "$.isin([3, pd.NA])"),
        ),
        *each(
            "s S o c",
            "$.isin(['a-b', '', 'unused'])",
            "$.isin({'a-b', None})",
            "$.isin([nan])",
            "$.isin([7])",
        ),
        *each("t ns sec", "$.isin([pd.Timestamp('1900-03-01'), pd.NaT])", "$.isin([pd.Timestamp(0)])"),
        "df.big.isin([2**53 + 1, -2**63])",
        "df.big.isin([2**63, 3])",
        "df.z.isin([pd.Timestamp('2021-11-07 05:30', tz='UTC')])",
        "df.z.isin([pd.Timestamp('2021-11-07 05:30')])",
        "df.i.isin(np.arange(1000))",
        "df.i.isin(range(3))",
        "df.i.isin(df.u)",
        "df.i.isin(df.index)",
        "df.s.isin(df.c)",
        "df.s.isin(pd.Series(['007', None]))",
        "df[['i', 's']].isin([3, '007'])",
        "df[['i', 's', 'I']].isin({'i': [3]})",
        *each("i f I", *(f"$.between(0, 3, '{side}')" for side in ["both", "left", "right", "neither"])),
        "df.i.between(df.g, df.u)",
        "df.s.between('a', 'b')",
        "df.z.between('2021-03-14', '2021-11-07')",
    ],
)
def test_membership(text):
    check(text)


@pytest.mark.parametrize(
    "text",
    [
        *each("i u f f32 b I F B s S o c t z d", "$.where(df.b)", "$.mask(df.B)", "$.where(df.u >= 0)"),
        *each("i u f f32 I", "$.where(df.b, 7)", "$.where(df.b, 2.0)", "$.where(df.b, None)"),
        *each("i u f f32 F", "$.where(df.b, 0.1)", "$.mask(df.b, df.g)"),
        *each("i f I", "$.where(df.B, df.u)", "$.where(lambda x: x > 1, lambda x: -x)"),
        *each("s S o c", "$.where(df.b, 'hi')"),
        "df.u.where(df.b, -1)",
        "df.i.where(df.b, 'x')",
        "df.b.where(df.i > 0, True)",
        "df.s.mask(df.b, df.s.str.upper())",
        "df.t.where(df.b, pd.Timestamp('2000-01-01'))",
        "df.g.where(df.b, df.g.max())",
        "df.g.where(df.b.astype(object), 0)",
        "df.assign(k=1).k.where(df.b, 2)",
        "df.g.where(df.assign(k=False).k, 2)",
        f"{NUMBERS}.where({NUMBERS} > 1)",
        f"{NUMBERS}.mask({NUMBERS} > 1, -{NUMBERS})",
        f"{NUMBERS}.where(df[['i']] > 1, df[['f']] * 2)",
        f"{NUMBERS}.mask(df[['i']] > 1, 0)",
        f"{NUMBERS}.where(df.b, 0)",
        "df[['f', 'g']].where(df[['f', 'g']] > 1, df.u, axis=0)",
        "df[['f', 'g']].where(df[['f', 'g']] > 1, df[['f', 'g']].min(), axis=1)",
    ],
)
def test_where_and_mask(text):
    check(text)


def test_condition_that_lacks_some_rows():
    eager = EAGER.reset_index(drop=True)
    check("df.g.where(df.g[df.b] > 2, 0)", eager)
    check("df.g.mask(df.g[df.b] > 2, 0)", eager)


@pytest.mark.parametrize(
    "text",
    [
        *each(
            "i u f f32 I F", "$.clip(1, 3)", "$.clip(upper=2)", "$.clip(3, 1)", "$.clip(nan, 2.0)", "$.clip()"
        ),
        *each("i u f F", "$.clip(0.5, 2.5)", "$.clip(lower=df.g)", "$.clip(upper=df.f)"),
        "df.u.clip(-5, 1000)",
        "df.t.clip(upper=df.t.median())",
        "df.g.clip(upper=df.u.mean())",
        "df.t.clip(pd.Timestamp('1970-01-01'), pd.Timestamp('2021-01-01'))",
        f"{NUMBERS}.clip(0, 2)",
        f"{NUMBERS}.clip([0, 1, 2], axis=1)",
        "df[['f', 'g']].clip(upper=df.u, axis=0)",
        *each("i u f f32 g b I F", "$.round()", "$.round(2)", "$.round(-1)"),
        "round(df.g, 1)",
        "df.round(1)",
        "df.round({'f': 1, 'i': -2, 'absent': 3})",
    ],
)
def test_clip_and_round(text):
    check(text)


@pytest.mark.parametrize(
    "text",
    [
        *each("i u f f32 I F", "$.replace(3, 4)", "$.replace({3: 1, 1: 3})", "$.replace([0, 3.0], nan)"),
        *each("i u f", "$.replace(3, 0.5)", "$.replace(99, 0.5)", "$.replace(3, 'x')", "$.replace(3, -1)"),
        *each("f F I", "$.replace(nan, 0)", "$.replace([np.inf, -np.inf], nan)"),
        *each(
            "s S o mixed",
            "$.replace('', nan)",
            "$.replace(['a-b', '007'], ['007', 'é'])",
            "$.replace(nan, '?')",
        ),
        *each(
            "s o", "$.replace('', None)", "$.replace({'': None})", r"$.replace(r'(\w)-', r'\1+', regex=True)"
        ),
        "df.i.replace([3, 3], [1, 2])",
        "df.i.replace('3', 1)",
        "df.i.replace(True, 9)",
        "df.i.replace({})",
        "df.b.replace({True: 'yes', False: 'no'})",
        "df.s.replace({'007': 7})",
        "df.s.replace(regex={'^a': 'b'})",
        "df.c.replace('lo', 'hi')",
        "df.t.replace(pd.Timestamp(0), pd.NaT)",
        "df[['i', 'f', 's']].replace(3, 0)",
        "df[['i', 'f', 's']].replace({3: 0, '007': 'x'})",
        "df.replace({'i': {3: 0}, 's': {'': 'x'}})",
        "df.replace({'i': 3, 'f': [0.5, 1.5]}, 0)",
        "df.replace({'i': 3, 'u': 3}, {'i': 4})",
        "df.replace(3, {'u': 4})",
    ],
)
def test_replace(text):
    check(text)


@pytest.mark.parametrize(
    "text",
    [
        "df.rename(columns={'i': 'f', 'absent': 'x', 's': 0})",
        "df.rename(columns=str.upper)",
        "df.rename({'i': 'j'}, axis='columns')",
        "df.rename(index={3: 30}, columns={'i': 'j'})",
        "df.i.rename('j')",
        "df.i.rename(None)",
        "df.i.rename(('a', 1))",
        "df.i.rename(lambda label: f'row {label}')",
        "df.drop(columns='i')",
        "df.drop(['i', 's'], axis=1)",
        "df.drop(columns=['i', 'absent'], errors='ignore')",
        "df.drop(columns=df.columns[1:])",
        "df.drop([3, 99], errors='ignore')",
        "df.select_dtypes('number')",
        "df.select_dtypes(include=['str', 'category', 'datetimetz'])",
        "df.select_dtypes(exclude=[float, object])",
    ],
)
def test_labels(text):
    check(text)


def test_renaming_rows_keeps_divisions_only_if_told_that_they_stay_sorted():
    lazy = dd.from_pandas(pd.Series(range(4)), npartitions=2)
    assert lazy.rename(lambda label: label * 2, sorted_index=True)._layout.divisions == (0, 4, 6)
    assert lazy.rename(lambda label: label * 2)._layout.divisions is None
    with pytest.raises(ValueError, match="not in order"):
        lazy.rename(lambda label: -label, sorted_index=True)


UNARY = "sqrt exp expm1 log log2 log10 log1p sin cos tan arcsin arccos arctan sinh cosh tanh floor ceil trunc"
UNARY += " rint sign square isnan isinf isfinite negative absolute cbrt"


@pytest.mark.parametrize("name", UNARY.split())
def test_ufuncs_of_one_operand(name):
    check(f"np.{name}(df[['i', 'f', 'g', 'I', 'F']])", rtol=1e-14)
    check(f"np.{name}(df[['u', 'f32']])", rtol=1e-6)


@pytest.mark.parametrize(
    "text",
    [
        *each(
            "i u f f32 I", "np.maximum($, 2)", "np.minimum(1.5, $)", "np.maximum($, df.f)", "np.add($, df.g)"
        ),
        "np.less(2, df.i)",
        "np.float64(2) * df.g",
        "np.logical_and(df.b, df.i)",
        "np.add(df.u, 1, dtype='int32')",
        "np.modf(df.g)[1]",
        "np.array([1, 2]) * df[['i', 'g']]",
    ],
)
def test_other_ufuncs(text):
    check(text)


@pytest.mark.parametrize(
    "text",
    [
        *each("f I s", "$.astype('int64')"),
        "df.g.astype('Int64')",
        "df.i.astype('nonsense')",
        "df.astype({'absent': int})",
        "df.I.fillna(0.5)",
        "df.c.fillna('new')",
        "df.f.fillna([1])",
        "df.dropna(how='some')",
        "df.dropna(how='any', thresh=1)",
        "df.dropna(subset=['absent'])",
        "df.s.isin('a')",
        "df.i.between(1, 2, 'all')",
        "df.i.where(df.i)",
        "df.i.mask(df.s)",
        "df.i.where(True)",
        "df.c.where(df.b, 'new')",
        f"{NUMBERS}.where({NUMBERS} > 1, df.u)",
        "df.s.clip(1)",
        "df.round(1.5)",
        "df.i.replace([1, 2], [3])",
        "df.i.replace(1)",
        "df.rename(columns={'absent': 'x'}, errors='raise')",
        "df.rename()",
        "df.drop(columns='absent')",
        "df.drop()",
        "df.select_dtypes()",
        "df.between(1, 2)",
        "df.i.query('i > 1')",
        "np.sqrt(df.s)",
    ],
)
def test_bad_input_fails_as_in_pandas(text):
    check_fails(text)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("df.s.astype(int, errors='ignore')", "errors="),
        ("df.dropna(axis=1)", "axis="),
        ("df.drop('i')", "columns="),
        ("df.isin(df.i)", "list or a dict"),
        ("np.add.accumulate(df.i)", "row by row"),
        ("np.sqrt(df.i, where=False)", "where="),
    ],
)
def test_refusals_name_their_cause(text, cause):
    with pytest.raises(NotImplementedError, match=cause):
        run(text, LAZY[0])


def test_columns_may_have_the_names_of_series_members():
    check(
        "df.dt + df.cat + df.str + df.between",
        pd.DataFrame(np.eye(4), columns=["dt", "cat", "str", "between"]),
    )


@pytest.mark.parametrize(
    "text",
    ["df.x.fillna(0)", "df.x.astype(str)", "df.x.isin(['7', 8])", "df.select_dtypes('number')", "df.round()"],
)
def test_csv_column_that_turns_out_to_be_text(text, write):
    path = write("x,y\n" + "7,1.5\n" * 50_000 + "seven,2\n")
    assert_same(
        run(text, dd.read_csv(path, blocksize=100_000)), run(text, pd.read_csv(path, low_memory=False))
    )


@pytest.mark.parametrize(
    "text", ["df.i.where(df.b).dropna()", "df.s.str.len().dropna()", "df.t.dt.year.dropna()"]
)
def test_a_later_filter_does_not_undo_the_widening_that_missing_values_cause(text):
    check(text)
