import gzip

from udpipe_future.support.files import write_text


def test_a_suffix_compresses_in_any_case(tmp_path):
    write_text(tmp_path / "A.GZ", "ő\n")
    assert gzip.decompress((tmp_path / "A.GZ").read_bytes()) == "ő\n".encode()
