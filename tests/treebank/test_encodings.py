import gzip
import os
import sys

import pytest

from udpipe_future import InputError, read
from udpipe_future.support.reading import read_lines, read_text

SENTENCE = "1\tčaj\t_\t_\t_\t_\t_\t_\t_\t_\n\n"


@pytest.mark.parametrize("given", ["utf-8", "cp1250", "utf-16"])
@pytest.mark.parametrize("saved", ["utf-8", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize(("suffix", "pack"), [("", bytes), (".gz", gzip.compress)])
def test_a_byte_order_mark_decides_the_encoding(tmp_path, given, saved, suffix, pack):
    path = tmp_path / f"in.conllu{suffix}"
    path.write_bytes(pack(f"\ufeff{SENTENCE}".replace("\n", "\r\n").encode(saved)))
    assert read(path, encoding=given).conllu() == SENTENCE


@pytest.mark.parametrize("encoding", ["utf-32", "utf_16_be", "utf-8-sig", "cp852", "mac_latin2", "latin2"])
def test_pythons_names_of_encodings_work(tmp_path, encoding):
    (tmp_path / "in").write_bytes(SENTENCE.encode(encoding))
    assert read(tmp_path / "in", encoding=encoding).conllu() == SENTENCE


def test_only_the_first_mark_is_dropped_and_invalid_bytes_can_be_replaced(tmp_path):
    (tmp_path / "in").write_bytes("\ufeffthe\n\ufeffthe\n".encode() + b"\xff\n")
    assert list(read_lines(tmp_path / "in", errors="replace")) == ["the\n", "\ufeffthe\n", "\ufffd\n"]


def test_files_with_marks_can_be_joined(tmp_path):
    (tmp_path / "in").write_bytes(SENTENCE.encode("utf-8-sig") * 2)
    assert read(tmp_path / "in").conllu() == SENTENCE * 2


def test_an_error_in_utf16_names_its_line(tmp_path):
    text = "\ufeff" + "\u0a0a\n" * 3000 + "\ud800a\n"  # Both bytes of U+0A0A look like a newline.
    (tmp_path / "in").write_bytes(text.encode("utf-16-le", "surrogatepass"))
    with pytest.raises(InputError, match="in:3001: the file is not UTF-16"):
        list(read_lines(tmp_path / "in"))


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_conllu_in_utf16_without_a_mark_is_named(tmp_path, encoding):
    (tmp_path / "in").write_bytes(f"# sent_id = 1\n{SENTENCE}".encode(encoding))
    with pytest.raises(InputError, match="UTF-16 without a byte order mark"):
        read(tmp_path / "in")


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pipe that does not block")
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_live_pipe_gives_its_first_short_line_at_once(monkeypatch, encoding):
    reading, writing = os.pipe()
    os.set_blocking(reading, False)  # A reader that waited for more would hang the test.
    with os.fdopen(reading) as source, os.fdopen(writing, "wb", buffering=0) as sink:
        monkeypatch.setattr(sys, "stdin", source)
        sink.write("a\n".encode(encoding))
        lines = read_text("-")
        assert next(lines) == "a\n"
        sink.write("b\n".encode(encoding).removeprefix("".encode(encoding)))
        assert next(lines) == "b\n"
