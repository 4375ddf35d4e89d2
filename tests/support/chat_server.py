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


class Asked(NamedTuple):
    body: dict
    key: str
    image: Image.Image | None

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
        image = Image.open(io.BytesIO(base64.b64decode(urls[0].partition(",")[2]))).copy() if urls else None
        asked = Asked(body, self.headers["Authorization"].removeprefix("Bearer "), image)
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
