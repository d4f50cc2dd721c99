"""Random arrays. A seed gives the same values whatever the number of workers, though not NumPy's.

Uniform, normal, exponential and integer values depend on their place alone, so they do not change with the
chunks either, and are made inside the loop that reads them. Other distributions are NumPy's, block by block.
"""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from shoal.array._chunks import Chunks, normalize_chunks
from shoal.array._core import Array
from shoal.array._elementwise import native
from shoal.array._functions import mapped, own_blocks
from shoal.array._sources import as_shape, asanyarray, places
from shoal.array._views import broadcast_to

# A float from zero to one has 52 random bits, so a wider range would be drawn unevenly.
_WIDEST_NATIVE_RANGE = 1 << 32
_BY_NUMPY = (
    "beta", "binomial", "chisquare", "f", "gamma", "geometric", "gumbel", "hypergeometric", "laplace",
    "logistic", "logseries", "negative_binomial", "noncentral_chisquare", "noncentral_f", "pareto", "poisson",
    "power", "rayleigh", "standard_cauchy", "standard_gamma", "standard_t", "triangular", "vonmises", "wald",
    "weibull", "zipf",
)  # fmt: skip


def _grid(size: Any, chunks: Any, dtype: Any, *parameters: Any) -> tuple[tuple[int, ...], Chunks]:
    own = np.broadcast_shapes(
        *[getattr(parameter, "shape", None) or np.shape(parameter) for parameter in parameters]
    )
    shape = own if size is None else as_shape(size)
    if np.broadcast_shapes(shape, own) != shape:
        raise ValueError(f"parameters of the shape {own} do not fit the size {shape}")
    return shape, normalize_chunks(chunks, shape, dtype=dtype)


def _check_not_negative(name: str, value: Any) -> None:
    if not isinstance(value, Array) and np.any(np.less(value, 0)):
        raise ValueError(f"{name} cannot be negative")


def _draw_block(
    name: str,
    seed: int,
    chunks: Chunks,
    constants: dict[str, Any],
    names: list[str],
    index: tuple[int, ...],
    *blocks: Any,
) -> Any:
    size = [lengths[at] for lengths, at in zip(chunks, index, strict=True)]
    return getattr(np.random.default_rng([seed, *index]), name)(
        **constants, **dict(zip(names, blocks, strict=True)), size=size
    )


class Generator:
    """As NumPy's, with `chunks` for every method."""

    def __init__(self, bit_generator: Any = None) -> None:
        self._seeds = np.random.default_rng(
            bit_generator() if isinstance(bit_generator, type) else bit_generator
        )

    def __repr__(self) -> str:
        return f"{type(self).__name__}({type(self._seeds.bit_generator).__name__})"

    def _seed(self) -> int:
        return int(self._seeds.integers(2**64, dtype=np.uint64))

    def _uniform(self, shape: tuple[int, ...], chunks: Chunks) -> Array:
        result = native("uniform", [places(shape, chunks), self._seed()], [np.int64, np.uint64], np.float64)
        assert result is not None
        return result

    def random(
        self, size: Any = None, dtype: Any = np.float64, out: Any = None, chunks: Any = "auto"
    ) -> Array:
        if out is not None:
            raise NotImplementedError("out is not supported")
        values = self._uniform(*_grid(size, chunks, _float(dtype)))
        # Rounding to fewer bits could give one itself.
        return values if dtype == values.dtype else (np.floor(values * 2**24) * 2**-24).astype(dtype)

    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Any = None, chunks: Any = "auto") -> Array:
        return (
            self._uniform(*_grid(size, chunks, float, low, high)) * np.subtract(high, low, dtype=float) + low
        )

    def _exponential(self, shape: tuple[int, ...], chunks: Chunks) -> Any:
        return 0.0 - np.log(1.0 - self._uniform(shape, chunks))

    def standard_exponential(self, size: Any = None, dtype: Any = np.float64, chunks: Any = "auto") -> Array:
        return self._exponential(*_grid(size, chunks, _float(dtype))).astype(dtype)

    def exponential(self, scale: Any = 1.0, size: Any = None, chunks: Any = "auto") -> Array:
        """Values from an exponential distribution whose mean is `scale`."""
        _check_not_negative("scale", scale)
        return (self._exponential(*_grid(size, chunks, float, scale)) * scale)._named("exponential")

    def _normal(self, shape: tuple[int, ...], chunks: Chunks) -> Any:
        """By the method of Box and Muller."""
        return np.sqrt(np.log(1.0 - self._uniform(shape, chunks)) * -2.0) * np.cos(
            self._uniform(shape, chunks) * math.tau
        )

    def standard_normal(self, size: Any = None, dtype: Any = np.float64, chunks: Any = "auto") -> Array:
        return self._normal(*_grid(size, chunks, _float(dtype))).astype(dtype)

    def normal(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None, chunks: Any = "auto") -> Array:
        """Values from a normal distribution with the mean `loc` and the standard deviation `scale`."""
        _check_not_negative("scale", scale)
        return (self._normal(*_grid(size, chunks, float, loc, scale)) * scale + loc)._named("normal")

    def lognormal(self, mean: Any = 0.0, sigma: Any = 1.0, size: Any = None, chunks: Any = "auto") -> Array:
        return np.exp(self.normal(mean, sigma, size, chunks))  # type: ignore[return-value]

    def integers(
        self,
        low: Any,
        high: Any = None,
        size: Any = None,
        dtype: Any = np.int64,
        endpoint: bool = False,
        chunks: Any = "auto",
    ) -> Array:
        low, high = (0, low) if high is None else (low, high)
        if (
            np.ndim(low)
            or np.ndim(high)
            or isinstance(low, Array)
            or isinstance(high, Array)
            or max(abs(int(low)), abs(int(high))) > _WIDEST_NATIVE_RANGE
        ):
            return self._by_numpy(
                "integers", {"low": low, "high": high}, size, chunks, dtype=dtype, endpoint=endpoint
            )
        # NumPy objects to an empty range, and to one that the dtype cannot hold.
        np.random.default_rng(0).integers(low, high, dtype=dtype, endpoint=endpoint)
        offsets = (self._uniform(*_grid(size, chunks, dtype)) * (int(high) - int(low) + endpoint)).astype(
            np.int64
        )
        return (offsets + int(low)).astype(dtype)

    def _by_numpy(
        self, name: str, parameters: dict[str, Any], size: Any, chunks: Any, **constants: Any
    ) -> Array:
        arrays = {
            key: asanyarray(value)
            for key, value in parameters.items()
            if isinstance(value, Array) or np.ndim(value)
        }
        constants |= {key: value for key, value in parameters.items() if key not in arrays}
        meta = getattr(np.random.default_rng(0), name)(
            **constants, **{key: np.empty(0, x.dtype) for key, x in arrays.items()}, size=0
        )
        shape, chunks = _grid(size, chunks, meta.dtype, *arrays.values())
        operands = [
            (x, own_blocks(x)) for x in (broadcast_to(x, shape).rechunk(chunks) for x in arrays.values())
        ]
        return mapped(
            name,
            partial(_draw_block, name, self._seed(), chunks, constants, list(arrays)),
            operands,
            chunks,
            meta,
        )

    def _of_counts(self, name: str, size: Any, chunks: Any, **constants: Any) -> Array:
        """For a distribution whose every draw is a line along a new last axis."""
        meta = getattr(np.random.default_rng(0), name)(**constants, size=0)
        _, own = _grid(size, chunks, meta.dtype)
        draw = partial(_draw_block, name, self._seed(), own, constants, [])
        return mapped(name, lambda index: draw(index[:-1]), [], [*own, (meta.shape[-1],)], meta)

    def multinomial(self, n: int, pvals: Any, size: Any = None, chunks: Any = "auto") -> Array:
        return self._of_counts("multinomial", size, chunks, n=n, pvals=np.array(pvals))

    def multivariate_hypergeometric(
        self, colors: Any, nsample: int, size: Any = None, method: str = "marginals", chunks: Any = "auto"
    ) -> Array:
        constants = {"colors": np.array(colors), "nsample": nsample, "method": method}
        return self._of_counts("multivariate_hypergeometric", size, chunks, **constants)

    def permutation(self, x: Any) -> Array:
        """The order is drawn in memory."""
        if isinstance(x, (int, np.integer)):
            return asanyarray(self._seeds.permutation(x))
        return asanyarray(x)[self._seeds.permutation(len(x))]

    def choice(
        self,
        a: Any,
        size: Any = None,
        replace: bool = True,
        p: Any = None,
        axis: int = 0,
        shuffle: bool = True,
        chunks: Any = "auto",
    ) -> Array:
        """`a` and `p` are held in memory, and without `replace` so is the draw."""
        a, p = np.array(a), None if p is None else np.array(p)
        if a.ndim > 1 or axis not in (0, -1):
            raise ValueError("a must be a number or have one axis, and axis must be that")
        if not a.ndim and a < 1:
            raise ValueError(f"there is nothing to choose from below {a}")
        if not replace:
            return asanyarray(self._seeds.choice(a, size, False, p, shuffle=shuffle), chunks=chunks)
        return self._by_numpy("choice", {}, size, chunks, a=a, p=p)


def _float(dtype: Any) -> Any:
    if np.dtype(dtype) not in (np.float32, np.float64):
        raise TypeError(f"the dtype must be float32 or float64, not {np.dtype(dtype)}")
    return dtype


def _distribution(name: str) -> Callable[..., Array]:
    def draw(self: Generator, *args: Any, chunks: Any = "auto", **kwargs: Any) -> Array:
        signature = inspect.signature(getattr(self._seeds, name))
        if len(args) == list(signature.parameters).index("size") + 2:
            args, chunks = args[:-1], args[-1]
        arguments = signature.bind(*args, **kwargs).arguments
        size, constants = (
            arguments.pop("size", None),
            {"dtype": arguments.pop("dtype")} if "dtype" in arguments else {},
        )
        return self._by_numpy(name, arguments, size, chunks, **constants)

    draw.__name__, draw.__doc__ = name, f"As `numpy.random.Generator.{name}`, with `chunks`."
    return draw


for _name in _BY_NUMPY:
    setattr(Generator, _name, _distribution(_name))


def default_rng(seed: Any = None) -> Generator:
    return seed if isinstance(seed, Generator) else Generator(seed)


class RandomState(Generator):
    """The older names and signatures."""

    def __init__(self, seed: Any = None, RandomState: Any = None) -> None:
        if RandomState not in (None, np.random.RandomState):
            raise NotImplementedError("only NumPy's random numbers are supported")
        self.seed(seed)

    def seed(self, seed: Any = None) -> None:
        self._seeds = np.random.default_rng(seed)

    def random_sample(self, size: Any = None, chunks: Any = "auto") -> Array:
        return super().random(size, chunks=chunks)

    random = random_sample  # type: ignore[assignment]

    def randint(
        self, low: Any, high: Any = None, size: Any = None, chunks: Any = "auto", dtype: Any = "l"
    ) -> Array:
        return self.integers(low, high, size, dtype, chunks=chunks)

    def tomaxint(self, size: Any = None, chunks: Any = "auto") -> Array:
        return self.integers(np.iinfo(np.int64).max, size=size, endpoint=True, chunks=chunks)

    def random_integers(self, low: Any, high: Any = None, size: Any = None, chunks: Any = "auto") -> Array:
        low, high = (1, low) if high is None else (low, high)
        return self.integers(low, high, size, endpoint=True, chunks=chunks)


_state = RandomState()


def __getattr__(name: str) -> Any:
    """The functions are the methods of one hidden `RandomState`."""
    if name.startswith("_") or not hasattr(_state, name):
        raise AttributeError(f"module 'shoal.array.random' has no attribute {name!r}")
    return getattr(_state, name)


def __dir__() -> list[str]:
    return [
        "Generator",
        "RandomState",
        "default_rng",
        *(name for name in dir(_state) if not name.startswith("_")),
    ]
