"""The calls that programs make most, each as one expression that every library takes.

`df` has the columns `key`, `many`, `x`, `y`, `word`, `text`, `stamp` (a time as text) and `when`, and `other` one
row for each `key`. `lib` is pandas or a lazy library like it, and `xp` NumPy or one like it.
"""

FRAME = """
df[["x", "key"]]
df.x * 2 + df.y
df.x > df.y
df.assign(z=df.x - df.y)
df[df.x > 0.5]
df.head(10)
df.astype({"key": "float64", "x": "float32"})
df.word.astype("category")
df.key.astype(str)
df.rename(columns={"x": "z"})
df.drop(columns=["text"])
df.select_dtypes("number")
df.loc[df.key < 10, ["x", "word"]]
df.x.to_frame()
len(df[df.x > 0.5])
df[["many", "x"]].reset_index()
df[["when", "x"]].sort_values("when").set_index("when")
df[["key", "x"]].merge(other, on="key")
df[["key", "x"]].merge(other, on="key", how="left")
lib.concat([df[["x", "word"]], df[["x", "word"]]])
df.sort_values("x")
df[["word", "many"]].sort_values(["word", "many"], ascending=False)
df[["key", "word"]].drop_duplicates()
df.dropna(subset=["x"])
df.key.isin([1, 5, 9])
df.word.isin(["w1", "w5"])
df.x.fillna(0)
df.word.fillna("none")
df.key.replace({1: 2, 3: 4})
df.word.replace("w1", "one")
lib.to_datetime(df.stamp, format="%Y-%m-%d %H:%M:%S", errors="coerce")
df.isna().sum()
df.key.map({1: "a", 2: "b"})
df.key.apply(abs)
df.x.sum()
df[["x", "y"]].mean()
df.x.std()
df[["x", "y"]].max()
df.text.min()
df.count()
df[["x", "y"]].describe()
df.word.value_counts()
df.many.value_counts()
df.key.unique()
df.many.nunique()
df.text.nunique()
df.nlargest(10, "x")
df.groupby("key").x.mean()
df.groupby("word").size()
df.groupby(["key", "word"]).x.sum()
df.groupby("many").x.count()
df.groupby("key").agg({"x": ["mean", "std"], "y": "max"})
df.groupby("key").many.nunique()
df.groupby("word").text.min()
df.groupby("key").x.apply(lambda x: x.max() - x.min())
df.when.dt.year
df.when.dt.hour
df.when.dt.dayofweek
df.when.dt.isocalendar()
(df.when - df.when.min()).dt.total_seconds()
(df.when - df.when.min()).dt.days
df.text.str.strip()
df.text.str.contains("ab.c")
df.text.str.startswith(" a")
df.text.str.upper()
df.text.str.replace("ab", "c")
df.text.str.match(" a[bc]")
df.text.str.split(" ").str[1]
""".strip().splitlines()

# For frames of numbers alone, as wide ones are.
WIDE = """
df + 1
df[df.c0 > 0.5]
df.astype("float32")
df.fillna(0)
df.dropna()
df.sum()
df.std()
df.mean(axis=1)
df.describe()
df.sort_values("c0")
df.groupby(df.c0 > 0.5).mean()
""".strip().splitlines()

ARRAY = """
a * 2 + b
a - a[0]
a[::2, 1::3]
a[a > 0.5]
a[list(range(0, len(a), 7))]
a.sum()
a.sum(axis=0)
a.mean(axis=1)
a.min()
a.max(axis=0)
a.T + 1
a.astype("int32")
xp.concatenate([a, b])
xp.stack([a, b], axis=2)
xp.block([[a, b]])
xp.ones(a.shape) + a
xp.zeros(a.shape).sum()
xp.random.random(a.shape)
xp.random.normal(size=a.shape)
xp.unique((a * 100).astype("int64"))
xp.where(a > b, a, 0)
a.T[:64] @ b
np.sqrt(a)
np.nanmean(a, axis=0)
""".strip().splitlines()
