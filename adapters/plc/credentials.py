"""Who Flawgate is to an OPC UA server, and the one server that it trusts."""

import logging
import socket
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from asyncua import Client, ua
from asyncua.crypto import cert_gen, security_policies
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding, load_pem_private_key
from cryptography.x509.oid import ExtendedKeyUsageOID

from adapters.plc.settings import OpcUaSettings
from adapters.plc.transport import LinkError
from detector.errors import InputError

logger = logging.getLogger(__name__)


_VALID_DAYS = 20 * 365  # a certificate that ran out would stop the line


class Credentials:
    """Reads every file at once, so that a wrong one stops the start."""

    def __init__(self, settings: OpcUaSettings, folder: Path) -> None:
        assert settings.server_certificate
        self._settings = settings
        own, key = folder / settings.certificate, folder / settings.private_key
        self._server = _read(folder / settings.server_certificate, _certificate, "certificate")
        if not (own.exists() or key.exists()):
            make_certificate(own, key, "flawgate")
            logger.warning("made the certificate %s; add it to the PLC's trusted ones", own)
        self._own = _read(own, _certificate, "certificate")
        self._uri = _read(own, _application_uri, "certificate with an application's URI")
        self._key = _read(key, partial(load_pem_private_key, password=None), "PEM key in the clear")
        if self._key.public_key() != self._own.public_key():
            raise InputError(f"{key}: is not the key of {own}")
        self._password = settings.password and settings.password.get_secret_value()
        if path := settings.password_file:
            text = _read(folder / path, lambda data: data.decode("utf-8-sig"), "text file in UTF-8")
            self._password = next(iter(text.splitlines()), "")
            if not self._password or self._password != self._password.strip():
                raise InputError(
                    f"{folder / path}: its first line must be the password, with no space around it"
                )

    async def apply(self, client: Client) -> None:
        """Secure a client. It encrypts for the trusted certificate, so no other server can read."""
        server = self._server
        if not server.not_valid_before_utc <= datetime.now(UTC) <= server.not_valid_after_utc:
            raise LinkError("plc.server_certificate is not valid now; renew it, or set the clock")
        policy = getattr(security_policies, f"SecurityPolicy{self._settings.security}")
        mode, client.application_uri = ua.MessageSecurityMode.SignAndEncrypt, self._uri
        client.security_policy = policy(server, self._own, self._key, mode)
        client.uaclient.set_security(client.security_policy)
        if self._settings.user:
            client.set_user(self._settings.user)
            client.set_password(self._password or "")
        if self._settings.log_in_by_certificate:
            client.user_certificate, client.user_private_key = self._own, self._key


def make_certificate(certificate: Path, private_key: Path, application: str) -> None:
    """Write a self-signed certificate, and a key that only its owner can read."""
    key, host = cert_gen.generate_private_key(), socket.gethostname()
    names = [x509.UniformResourceIdentifier(f"urn:{host}:{application}"), x509.DNSName(host)]
    uses = [ExtendedKeyUsageOID.CLIENT_AUTH, ExtendedKeyUsageOID.SERVER_AUTH]
    made = cert_gen.generate_self_signed_app_certificate(
        key, application, {}, names, uses, _VALID_DAYS
    )
    for path in (certificate, private_key):
        path.parent.mkdir(parents=True, exist_ok=True)
    private_key.touch(0o600)
    private_key.write_bytes(cert_gen.dump_private_key_as_pem(key))
    certificate.write_bytes(made.public_bytes(Encoding.DER))


def _read[T](path: Path, parse: Callable[[bytes], T], what: str) -> T:
    try:
        return parse(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except ValueError, TypeError, IndexError, x509.ExtensionNotFound:
        raise InputError(f"{path}: is not a {what}") from None  # the cause could quote a secret


def _certificate(data: bytes) -> x509.Certificate:
    is_text = b"-----BEGIN" in data
    return (x509.load_pem_x509_certificate if is_text else x509.load_der_x509_certificate)(data)


def _application_uri(data: bytes) -> str:
    names = _certificate(data).extensions.get_extension_for_class(x509.SubjectAlternativeName)
    return names.value.get_values_for_type(x509.UniformResourceIdentifier)[0]
