"""A local HTTP server that stands in for the data sets' hosts."""

import io
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


def zipped(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        name = self.path.lstrip("/")
        start = int(self.headers.get("Range", "bytes=0-")[6:-1])
        self.server.requests.append((name, start))
        content = self.server.files.get(name)
        if content is None:
            self.send_error(404)
            return
        version = f'"{hash(content)}"'
        start = start if self.headers.get("If-Range") == version else 0
        self.send_response(206 if start else 200)
        self.send_header("Content-Length", str(len(content) - start))
        self.send_header("ETag", version)
        self.end_headers()
        is_cut = self.server.cuts > 0
        self.server.cuts -= 1
        self.wfile.write(content[start : start + 1000] if is_cut else content[start:])

    def log_message(self, *_):
        pass


@pytest.fixture
def hosts(monkeypatch, tmp_path):
    """`files` maps HOST/PATH to content. The next `cuts` answers break off after 1,000 bytes."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.requests, server.cuts = {}, [], 0
        monkeypatch.setenv("CAPSCOPE_MIRROR", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("CAPSCOPE_CACHE", str(tmp_path / "cache"))
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()
