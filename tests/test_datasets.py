import functools
import hashlib
import http.server
import threading

import pandas as pd
import pooch
import pytest

from nlc import datasets


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A registry of one made-up file, served on loopback, and an empty cache."""
    (tmp_path / "www").mkdir()
    (tmp_path / "www" / "a.txt").write_bytes(b"content")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "www")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        row = {
            "url": f"http://127.0.0.1:{server.server_port}/a.txt",
            "sha256": hashlib.sha256(b"content").hexdigest(),
        }
        monkeypatch.setattr(datasets, "registry", lambda: pd.DataFrame(row, ["a.txt"]))
        monkeypatch.setattr(pooch, "os_cache", lambda name: tmp_path / "cache")
        monkeypatch.delenv("NLC_DATA_DIR", raising=False)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield tmp_path
        server.shutdown()


def test_a_file_is_downloaded_once(served):
    assert datasets.fetch("a.txt").read_bytes() == b"content"
    (served / "www" / "a.txt").unlink()
    assert datasets.fetch("a.txt") == served / "cache" / "a.txt"


def test_a_dropped_download_is_tried_again(served, monkeypatch):
    answer, calls = http.server.SimpleHTTPRequestHandler.do_GET, []

    def flaky(handler):
        calls.append(handler.path)
        return answer(handler) if len(calls) > 1 else handler.connection.close()

    monkeypatch.setattr(http.server.SimpleHTTPRequestHandler, "do_GET", flaky)
    assert datasets.fetch("a.txt").read_bytes() == b"content" and len(calls) == 2


def test_a_changed_download_is_refused(served):
    (served / "www" / "a.txt").write_bytes(b"other")
    with pytest.raises(
        datasets.DataUnavailable, match=r"a\.txt.*wrong hash.*cache:\n.*127\.0\.0\.1"
    ):
        datasets.fetch("a.txt")
    assert not (served / "cache" / "a.txt").exists()


def test_the_chosen_folder_is_only_read(served, monkeypatch):
    monkeypatch.setenv("NLC_DATA_DIR", str(served))
    with pytest.raises(datasets.DataUnavailable, match="not in NLC_DATA_DIR"):
        datasets.fetch("a.txt")
    (served / "a.txt").write_bytes(b"other")
    with pytest.raises(ValueError, match="hash differs"):
        datasets.fetch("a.txt")


def test_every_file_has_its_credit():
    assert datasets.registry().notna().all(axis=None)


def test_photoreceptors(load):
    data = load("photoreceptors")
    assert data.expression.shape == (29_949, 39) and set(data.samples.index) == set(data.expression)
