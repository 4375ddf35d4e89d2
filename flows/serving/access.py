"""The password and the TLS keys by which capscope's servers know their owner."""

import ipaddress
import os
import secrets
import socket
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock

from capscope.base.errors import InputError
from capscope.base.storage import cache_folder, hash_value, replacing

if TYPE_CHECKING:
    from distributed import Security

_VALID_FOR = timedelta(days=3650)


def new_password() -> str:
    """In the form that Prefect takes, with a user's name before it."""
    return f"owner:{secrets.token_urlsafe(24)}"


def write_private(file: Path, text: str) -> None:
    with replacing(file) as temporary:
        temporary.touch(0o600)
        temporary.write_text(text)


def kept_private(file: Path, make: Callable[[], str]) -> Path:
    """Made at first use. One that others could have read or planted is not trusted."""
    file.parent.mkdir(0o700, parents=True, exist_ok=True)
    with FileLock(file.with_suffix(".lock")):
        if not file.exists() or not file.stat().st_size:
            write_private(file, make())
    if (status := file.stat()).st_uid != os.geteuid() or status.st_mode & 0o077:
        raise InputError(f"{file} is open to other users: delete it, and a new one is made")
    return file


def certificate_for(host: str) -> Path:
    """With its key, for a Prefect server beyond loopback. It is in the cache, which workers share."""
    return kept_private(_keys_folder() / f"prefect-{hash_value(host)[:10]}.pem", lambda: _self_signed(host))


def dask_security(address: str) -> "Security | None":
    """For a scheduler at this address. None leaves it to Dask's own settings, as for a plain tcp:// one."""
    import dask.config
    from distributed import Security

    if not address.startswith("tls://") or dask.config.get("distributed.comm.tls.ca-file"):
        return None
    file = str(kept_private(_keys_folder() / "dask.pem", lambda: _self_signed("localhost")))
    roles = {f"tls_{role}_cert": file for role in ("client", "scheduler", "worker")}
    return Security(require_encryption=True, tls_ca_file=file, **roles)


def _keys_folder() -> Path:
    return cache_folder(f"keys-{os.geteuid()}")  # several users may share a cache


def _self_signed(host: str) -> str:
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec

    names: list[x509.GeneralName] = []
    for name in dict.fromkeys([host, socket.gethostname(), "localhost", "127.0.0.1", "::1"]):
        names.append(x509.DNSName(name))
        with suppress(ValueError):
            names[-1] = x509.IPAddress(ipaddress.ip_address(name))
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "capscope")])
    certificate = (
        x509.CertificateBuilder(subject, subject, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - timedelta(days=1))  # the machines' clocks may differ
        .not_valid_after(now + _VALID_FOR)
        .add_extension(x509.SubjectAlternativeName(names), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    return (
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain) + certificate.public_bytes(pem)
    ).decode()
