import gzip

import pytest

import shoal
from shoal.bytes import read_bytes

TEXT = b"first\r\n\r\na longer line\r\nend"


@pytest.mark.parametrize("delimiter", [None, b"\n", b"\r\n", b"absent"])
def test_blocks_of_any_size_make_up_the_file(write, delimiter):
    for size in (1, 2, 3, 7, 100, None):
        _, (blocks,) = read_bytes(write(TEXT), delimiter, blocksize=size)
        values = [value for value in shoal.compute(*blocks) if value]
        assert b"".join(values) == TEXT
        assert all(value.endswith(delimiter or b"") for value in values[:-1])


def test_the_sample_the_paths_and_not_zero(write):
    path = write(TEXT)
    sample, (blocks,), paths = read_bytes(path, b"\n", not_zero=True, sample=2, include_path=True)
    assert (sample, shoal.compute(*blocks), paths) == (TEXT[:7], (TEXT[7:],), [str(path)])


def test_a_compressed_file_is_one_block(write):
    path = write(gzip.compress(TEXT), "lines.gz")
    sample, ((block,),) = read_bytes(path, blocksize=None, compression="infer")
    assert sample == block.compute() == TEXT
    with pytest.raises(ValueError, match="blocksize=None"):
        read_bytes(path, compression="gzip")
