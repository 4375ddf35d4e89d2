"""`openai:` against a server that takes 200 ms to answer, with 32 requests at once."""

import asyncio
import json
import multiprocessing
import socket
import tempfile
import time
from multiprocessing.sharedctypes import SynchronizedArray
from pathlib import Path

from benchmarks.measuring import CAPSCOPE, Result, cost_of

_LATENCY, _AT_ONCE, _PHOTOS = 0.2, 32, 3_000


def run(data: Path, scale: float = 1.0) -> list[Result]:
    """The time is the server's, from the first photo's request to the last answer."""
    count, span = max(_AT_ONCE, round(_PHOTOS * scale)), multiprocessing.Array("d", 3)
    with (
        socket.create_server(("127.0.0.1", 0), backlog=256) as listener,
        tempfile.TemporaryDirectory() as root,
    ):
        server = multiprocessing.Process(target=lambda: asyncio.run(_serve(listener, span)), daemon=True)
        server.start()
        flags = [f"--endpoint=http://127.0.0.1:{listener.getsockname()[1]}/v1", f"--concurrency={_AT_ONCE}"]
        flags += ["--images", str(data / "coco/images"), f"--limit={count}", "--warehouse", root]
        try:
            whole = cost_of([CAPSCOPE, "run", "--model=openai:slow", *flags])
        finally:
            server.kill()
    first, last, asked = span[:]
    note = f"the baseline is what the server allows; the whole command takes {whole.seconds:.0f} s"
    return [Result(f"{asked:,.0f} requests to a server", asked * _LATENCY / _AT_ONCE, last - first, note)]


async def _serve(listener: socket.socket, span: SynchronizedArray) -> None:
    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        while await reader.readline():
            head = (await reader.readuntil(b"\r\n\r\n")).lower()
            body = await reader.readexactly(int(head.partition(b"content-length:")[2].split()[0]))
            if is_photo := len(body) > 2_000:
                span[0], span[2] = span[0] or time.perf_counter(), span[2] + 1
            await asyncio.sleep(_LATENCY)
            message = {"role": "assistant", "content": f"a dog with {len(body) % 97} spots"}
            usage = {"prompt_tokens": 100 if b"image_url" in body else 9, "completion_tokens": 5}
            reply = json.dumps({"choices": [{"finish_reason": "stop", "message": message}], "usage": usage})
            headers = f"Content-Type: application/json\r\nContent-Length: {len(reply)}"
            writer.write(f"HTTP/1.1 200 OK\r\n{headers}\r\n\r\n{reply}".encode())
            span[1] = time.perf_counter() if is_photo else span[1]

    await (await asyncio.start_server(answer, sock=listener)).serve_forever()
