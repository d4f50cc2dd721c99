"""Stacks of images."""

from __future__ import annotations

import glob
import importlib
import os
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from shoal.array._core import Array
from shoal.array._functions import mapped

__all__ = ["imread"]


def _image(paths: list[str], read: Callable[..., Any], preprocess: Any, index: tuple[int, ...]) -> Any:
    image = read(paths[index[0]])
    return np.asanyarray(image if preprocess is None else preprocess(image))[None]


def imread(
    filename: Any, imread: Callable[..., Any] | None = None, preprocess: Callable[..., Any] | None = None
) -> Array:
    """The local files that match a pattern, in the order of their names, along a new first axis.

    `imread` reads one, and is scikit-image's by default. The first is read now, for its shape and dtype.
    """
    if not (paths := sorted(glob.glob(os.fspath(filename)))):
        raise ValueError(f"no file matches {filename}")
    read = partial(_image, paths, imread or importlib.import_module("skimage.io").imread, preprocess)
    first = read((0,))
    return mapped(
        "imread", read, [], [(1,) * len(paths), *zip(first.shape[1:])], first, {(0,) * first.ndim: first}
    )
