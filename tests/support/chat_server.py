"""A small server of chat completions on loopback, which names an image's colour and fails on request."""

import base64
import io
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import pytest
from PIL import Image

from capscope import api
from capscope.base.fetching import SILENT
from capscope.cli.main import app
from capscope.models.answering.describing import Photo, describe
from capscope.models.backends.registry import find_backend
from support.command import Capscope


class Asked(NamedTuple):
    body: dict
    key: str
    image: Image.Image | None
    file: bytes | None
    path: str

    @property
    def number(self):
        """Of a photo that `write_photos` made; None for any other request."""
        if self.image:
            red, green, blue = self.image.getpixel((self.image.width // 2, self.image.height // 2))
            return round(red / 16) + 16 * round(green / 16) if blue > 200 else None
        return None


def write_photos(folder, count, size=(64, 48)):
    folder.mkdir(exist_ok=True)
    for number in range(count):
        Image.new("RGB", size, (number % 16 * 16, number // 16 * 16, 240)).save(folder / f"{number:03}.png")
    return folder


def completion(text, finish="stop", prompt_tokens=100, **message):
    choice = {"finish_reason": finish, "message": {"role": "assistant", "content": text, **message}}
    usage = prompt_tokens and {"prompt_tokens": prompt_tokens, "completion_tokens": 5}
    return 200, {"choices": [choice], "usage": usage}


def failure(status, message, **headers):
    return status, {"error": {"message": message}}, headers


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.answer(200, {"data": [{"id": "seer"}]})

    def do_POST(self):
        server, body = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        urls = [one["image_url"]["url"] for one in body["messages"][0]["content"] if "image_url" in one]
        file = base64.b64decode(urls[0].partition(",")[2]) if urls else None
        image = file and Image.open(io.BytesIO(file)).convert("RGB")
        asked = Asked(body, self.headers["Authorization"].removeprefix("Bearer "), image, file, self.path)
        with server.lock:
            server.asked.append(asked)
            server.running += 1
            server.most_running = max(server.most_running, server.running)
        time.sleep(server.latency)
        reply = server.script(asked) or (
            completion(f"a dog of colour {asked.number}")
            if image
            else completion("No image.", prompt_tokens=9)
        )
        with server.lock:
            server.running -= 1
        self.answer(*reply)

    def answer(self, status, body, headers=()):
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {
            "Content_Type": "application/json",
            "Content_Length": len(content),
            **dict(headers),
        }.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


class ChatServer(ThreadingHTTPServer):
    """`script` may return another reply than the usual one."""

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url, self.lock = f"http://127.0.0.1:{self.server_port}/v1", threading.Lock()
        self.asked, self.script, self.latency = [], lambda asked: None, 0
        self.running = self.most_running = 0

    def numbers(self):
        return sorted(one.number for one in self.asked if one.number is not None)

    def handle_error(self, *_):
        """A client that has timed out or been killed is gone."""


@pytest.fixture
def chat(monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.setattr("capscope.models.answering.session.FIRST_DELAY_SECONDS", 0.001)
    with ChatServer() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def described(url, numbers=range(4), journal=None, size=(64, 48), model="seer", **options):
    """By photo, its captions' texts or its error."""
    backend, found = find_backend(f"openai:{model}", {"endpoint": url, **options}), {}
    backend.prepare(SILENT)
    backend.load(None)
    photos = (Photo(n, Image.new("RGB", size, (n % 16 * 16, n // 16 * 16, 240))) for n in numbers)

    def on_done(number, _, one):
        found[number] = one if isinstance(one, Exception) else [caption.text for caption in one.captions]

    describe(backend, photos, on_done, journal)
    return found


def usual(numbers):
    return {number: [f"a dog of colour {number}"] for number in numbers}


@pytest.fixture
def served(chat, tmp_path, capsys):
    class Served(Capscope):
        images = tmp_path / "photos"
        flags = ["--model", "openai:seer", "--endpoint", chat.url]

        def run(self, **options):
            own = {"model": "openai:seer", "endpoint": chat.url, "images": self.images, "executor": "inline"}
            return api.run(**own | options, warehouse=self.warehouse)

        def printed(self, *words):
            capsys.readouterr()
            more = [*self.flags, "--format", "json"] + ["--warehouse", self.warehouse] * (
                words[0] != "caption"
            )
            app(list(map(str, [*words, *more])), standalone_mode=False)
            return json.loads(capsys.readouterr().out)

        def counts(self, *flags):
            return self.printed("check", "--images", self.images, *flags)["counts"]

    return Served(tmp_path / "warehouse")
