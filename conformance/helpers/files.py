"""Files and folders that last for one `with` block."""

import contextlib
import os
import tempfile


def tmpdir(dir=None):
    return tempfile.TemporaryDirectory(dir=dir, ignore_cleanup_errors=True)


@contextlib.contextmanager
def tmpfile(extension="", dir=None):
    """A path at which nothing exists yet."""
    with tmpdir(dir) as folder:
        yield os.path.join(folder, f"file.{extension.lstrip('.')}".rstrip("."))


@contextlib.contextmanager
def filetext(text, extension="", open=open, mode="w"):
    with tmpfile(extension) as path:
        with contextlib.closing(open(path, mode=mode)) as file:
            file.write(text)
        yield path


@contextlib.contextmanager
def filetexts(d, open=open, mode="t", use_tmpdir=True):
    """Work in a new folder that has these files."""
    with tmpdir() as folder, contextlib.chdir(folder):
        for path, text in d.items():
            os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
            with contextlib.closing(open(path, f"w{mode}")) as file:
                file.write(text)
        yield list(d)
