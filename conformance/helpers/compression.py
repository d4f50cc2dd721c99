"""Compressing the bytes of a test file."""

import bz2
import gzip
import io
import lzma
import zipfile


def _zipped(data):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as writer:
        writer.writestr("data", data)
    return archive.getvalue()


compress = {"gzip": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress, "zip": _zipped, None: bytes}
