"""The deployment's own certificate authority, which only cells trust."""

import fcntl
import ipaddress
import os
import ssl
import tempfile
import time
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from gatecell.egress.tls_names import insist_on
from gatecell.errors import GatecellError
from gatecell.units import DAY

_PEM = serialization.Encoding.PEM
_LIFE, _RENEWED_AHEAD = timedelta(days=3650), timedelta(days=730)
_LEAF_LIFE = timedelta(days=7)
_CLOCK_SKEW = timedelta(days=1)
_LEAVES_KEPT = 256


class AuthorityUnusable(GatecellError):
    """The authority's file cannot be read or written."""


class Authority:
    """Cells get its certificate with each call, so replacing it needs no other step."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        path = folder / "ca.pem"
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            pem = _load_or_create(path)
            key = serialization.load_pem_private_key(pem, None)
        except (OSError, ValueError) as error:
            cause = error.strerror if isinstance(error, OSError) else "it is damaged, so delete it"
            raise AuthorityUnusable(f"Cannot use {path}: {cause}.") from error
        if not isinstance(key, ec.EllipticCurvePrivateKey):
            raise AuthorityUnusable(f"{path} was not made by gatecell: delete it.")
        self._key = key
        self._certificate = x509.load_pem_x509_certificate(pem)
        self._leaf_key = ec.generate_private_key(ec.SECP256R1())
        self._cached = lru_cache(_LEAVES_KEPT)(lambda host, _day: self._make_context(host))
        self.certificate_pem = self._certificate.public_bytes(_PEM)

    def context_for(self, host: str) -> ssl.SSLContext:
        """Serves TLS as `host`, and to no client that asks for another name."""
        return self._cached(host, time.time() // DAY)

    def _make_context(self, host: str) -> ssl.SSLContext:
        try:
            name: x509.GeneralName = x509.IPAddress(ipaddress.ip_address(host))
        except ValueError:
            name = x509.DNSName(host)
        issuer = x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key())
        leaf = (
            _draft(_name("gatecell broker"), self._leaf_key, _LEAF_LIFE, is_ca=False)
            .issuer_name(self._certificate.subject)
            .add_extension(issuer, critical=False)
            .add_extension(x509.SubjectAlternativeName([name]), critical=False)
            .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
            .sign(self._key, hashes.SHA256())
        )
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.set_alpn_protocols(["http/1.1"])
        context.num_tickets = 0
        context.options |= ssl.OP_NO_RENEGOTIATION
        insist_on(host, context)
        # The ssl module loads keys only from files.
        with tempfile.NamedTemporaryFile(dir=self._folder, buffering=0) as file:
            file.write(_bundle(self._leaf_key, leaf))
            context.load_cert_chain(file.name)
        return context


def _load_or_create(path: Path) -> bytes:
    with open(path, "a+b", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        file.seek(0)
        if pem := file.read():
            expiry = x509.load_pem_x509_certificate(pem).not_valid_after_utc
            if expiry > datetime.now(UTC) + _RENEWED_AHEAD:
                return pem
        key = ec.generate_private_key(ec.SECP256R1())
        name = _name(f"gatecell egress CA {os.urandom(4).hex()}")
        certificate = _draft(name, key, _LIFE, is_ca=True).issuer_name(name)
        pem = _bundle(key, certificate.sign(key, hashes.SHA256()))
        file.truncate(0)
        file.write(pem)
        file.flush()
        os.fsync(file.fileno())
        return pem


def _draft(
    subject: x509.Name, key: ec.EllipticCurvePrivateKey, life: timedelta, is_ca: bool
) -> x509.CertificateBuilder:
    """With the extensions that strict verifiers, such as Python's from 3.13, ask for."""
    now = datetime.now(UTC)
    usage = x509.KeyUsage(
        digital_signature=True,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        key_cert_sign=is_ca,
        crl_sign=is_ca,
        encipher_only=False,
        decipher_only=False,
    )
    return (
        x509.CertificateBuilder()
        .subject_name(subject)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - _CLOCK_SKEW)
        .not_valid_after(now + life)
        .add_extension(x509.BasicConstraints(is_ca, 0 if is_ca else None), critical=True)
        .add_extension(usage, critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
    )


def _name(text: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, text)])


def _bundle(key: ec.EllipticCurvePrivateKey, certificate: x509.Certificate) -> bytes:
    plain = serialization.NoEncryption()
    private = key.private_bytes(_PEM, serialization.PrivateFormat.PKCS8, plain)
    return private + certificate.public_bytes(_PEM)
