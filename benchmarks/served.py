"""`openai:` against a server that takes 200 ms to answer, with 32 requests at once.

The photos are COCO's JPEGs, which are sent without being encoded again.
"""

import asyncio
import json
import multiprocessing
import socket
import tempfile
import time
from contextlib import suppress
from multiprocessing.sharedctypes import SynchronizedArray
from pathlib import Path

import psutil

from benchmarks.measuring import CAPSCOPE, Result, cost_of

_LATENCY, _AT_ONCE, _PHOTOS = 0.2, 32, 3_000


def run(data: Path, scale: float = 1.0) -> list[Result]:
    """The time is the server's, from the first photo's request to the last answer. The CPU time is that of
    all of capscope's processes, from the first photo's request to the last one's.
    """
    count, span = max(_AT_ONCE, round(_PHOTOS * scale)), multiprocessing.Array("d", 5)
    with (
        socket.create_server(("127.0.0.1", 0), backlog=256) as listener,
        tempfile.TemporaryDirectory() as root,
    ):
        server = multiprocessing.Process(
            target=lambda: asyncio.run(_serve(listener, span, count)), daemon=True
        )
        server.start()
        flags = [f"--endpoint=http://127.0.0.1:{listener.getsockname()[1]}/v1", f"--concurrency={_AT_ONCE}"]
        flags += ["--images", str(data / "coco/images"), f"--limit={count}", "--warehouse", root]
        try:
            whole = cost_of([CAPSCOPE, "run", "--model=openai:slow", *flags])
        finally:
            server.kill()
    first, last, asked, cpu_before, cpu_after = span[:]
    each = 1000 * (cpu_after - cpu_before) / asked
    note = (
        f"the baseline is what the server allows; a request costs {each:.1f} ms of CPU time; "
        f"the whole command takes {whole.seconds:.0f} s"
    )
    return [Result(f"{asked:,.0f} requests to a server", asked * _LATENCY / _AT_ONCE, last - first, note)]


def _cpu_seconds_of_others() -> float:
    """Of all that the benchmark has started, but for this server."""
    total, own = 0.0, psutil.Process()
    for process in {*psutil.Process(own.ppid()).children(recursive=True)} - {own}:
        with suppress(psutil.Error):
            total += sum(process.cpu_times()[:4])
    return total


async def _serve(listener: socket.socket, span: SynchronizedArray, count: int) -> None:
    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        while await reader.readline():
            head = (await reader.readuntil(b"\r\n\r\n")).lower()
            body = await reader.readexactly(int(head.partition(b"content-length:")[2].split()[0]))
            if is_photo := len(body) > 2_000:
                span[0], span[2] = span[0] or time.perf_counter(), span[2] + 1
                if span[2] in (1, count):
                    span[3 if span[2] == 1 else 4] = _cpu_seconds_of_others()
            await asyncio.sleep(_LATENCY)
            message = {"role": "assistant", "content": f"a dog with {len(body) % 97} spots"}
            usage = {"prompt_tokens": 100 if b"image_url" in body else 9, "completion_tokens": 5}
            reply = json.dumps({"choices": [{"finish_reason": "stop", "message": message}], "usage": usage})
            headers = f"Content-Type: application/json\r\nContent-Length: {len(reply)}"
            writer.write(f"HTTP/1.1 200 OK\r\n{headers}\r\n\r\n{reply}".encode())
            span[1] = time.perf_counter() if is_photo else span[1]

    await (await asyncio.start_server(answer, sock=listener)).serve_forever()
