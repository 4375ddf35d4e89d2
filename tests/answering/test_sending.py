"""What goes over the wire."""

import io
import socket
import ssl
import threading
from contextlib import suppress

import pytest
from PIL import Image

from capscope.base.errors import InputError
from capscope.flows.serving.access import _self_signed
from capscope.formats.images import read_image
from capscope.models.answering.transport import TOO_SLOW, Transport
from support.chat_server import described, failure, usual, write_photos

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def save_jpeg(path, size=(64, 48), orientation=1):
    tags = Image.Exif()
    tags.update({0x0112: orientation, 0x010F: "a private camera"})
    noise = Image.effect_noise(size, 60).convert("RGB")
    noise.save(path, "JPEG", quality=60, exif=tags, comment="a private note")
    return path


@pytest.mark.parametrize(
    ("size", "orientation", "options", "is_as_stored"),
    [
        ((64, 48), 1, {}, True),
        ((64, 48), 6, {"exif": "ignore"}, True),
        ((64, 48), 6, {}, False),
        ((64, 48), 1, {"image_size": 32}, False),
    ],
)
def test_a_jpeg_is_encoded_again_only_to_shrink_or_turn_it(
    chat, served, size, orientation, options, is_as_stored
):
    photo = save_jpeg(write_photos(served.images, 0) / "one.jpg", size, orientation)
    served.run(**options)
    sent = chat.asked[-1]
    assert b"private" not in sent.file
    assert (sent.image.tobytes() == read_image(photo).tobytes()) == is_as_stored
    assert sent.image.size == (size if is_as_stored else (32, 24) if options else (48, 64))


def test_a_mirror_image_is_not_the_file(chat, served):
    photo = save_jpeg(write_photos(served.images, 0) / "one.jpg")
    served.run(mirror=True)
    assert [one.image.tobytes() == read_image(photo).tobytes() for one in chat.asked[1:]] == [True, False]
    assert served.counts("--mirror")["requests"] == 0


def test_a_jpeg_that_was_cut_short_is_rejected_unsent(chat, served):
    photo = save_jpeg(write_photos(served.images, 1) / "cut.jpg")
    photo.write_bytes(photo.read_bytes()[:-200])
    served.run()
    assert len(chat.asked) == 2 and "damaged" in served.column("select reason from rejected")[0]


@pytest.mark.parametrize("status", [400, 500])
def test_a_jpeg_that_a_servers_decoder_fails_on_is_encoded_anew(chat, served, status):
    pixels = read_image(save_jpeg(write_photos(served.images, 0) / "one.jpg")).tobytes()
    chat.script = lambda asked: (
        asked.image and asked.image.tobytes() == pixels and failure(status, "bad image")
    )
    served.run()
    assert served.column("select count(*) from captions") == [1]


def test_the_answer_about_a_jpeg_that_was_decoded_is_not_asked_for_again(chat, served, monkeypatch):
    save_jpeg(write_photos(served.images, 0) / "one.jpg")
    with monkeypatch.context() as earlier:
        earlier.setattr("capscope.models.backends.served.Served.takes_jpeg", lambda *_: False)
        served.run(model_revision="1")
    chat.asked.clear()
    served.run(model_revision="1", name="raw", raw=True)
    assert not chat.asked and served.column("select count(*) from captions where run = 'raw'") == [1]


def test_the_timeout_also_bounds_a_server_that_reads_slowly():
    def sip(listener):
        with suppress(OSError), listener.accept()[0] as connection:
            while not done.wait(0.02):
                sipped.write(connection.recv(2**16))

    done, sipped = threading.Event(), io.BytesIO()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=sip, args=[listener], daemon=True).start()
        with pytest.raises(TOO_SLOW):
            Transport(f"http://127.0.0.1:{listener.getsockname()[1]}", {}).request("/", bytes(2**26), 0.5)
        done.set()
    assert 0 < sipped.tell() < 2**25


def test_a_proxy_of_the_environment_is_used_but_not_for_this_machine(chat, monkeypatch):
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("http_proxy", chat.url.removesuffix("/v1"))
    assert described("http://model.invalid/v1", [0]) == described(chat.url, [0]) == usual([0])
    assert {one.path for one in chat.asked} == {
        "http://model.invalid/v1/chat/completions",
        "/v1/chat/completions",
    }


def test_a_server_with_tls_is_used_only_if_its_certificate_is_trusted(chat, monkeypatch, tmp_path):
    certificate = tmp_path / "server.pem"
    certificate.write_text(_self_signed("127.0.0.1"))
    (context := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(certificate)

    def secured():
        connection, address = chat.socket.accept()
        return context.wrap_socket(connection, server_side=True), address

    chat.get_request, url = secured, chat.url.replace("http", "https")
    with pytest.raises(InputError, match="CERTIFICATE_VERIFY_FAILED"):
        described(url, [0])
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    assert described(url, [0]) == usual([0])
