"""The `[web]` section."""

import ssl
from ipaddress import IPv4Address
from pathlib import Path
from typing import Self

from pydantic import Field, IPvAnyAddress, model_validator

from detector.errors import InputError
from detector.schema import Schema


class WebSettings(Schema):
    """Where the station listens."""

    enabled: bool = True
    host: IPvAnyAddress = IPv4Address("127.0.0.1")
    """An address of this PC. Any but loopback needs TLS, and a login for everything."""
    port: int | None = Field(None, ge=0, le=65535)
    """By default 8080, or if that is taken, a free one. So is 0."""
    certificate: Path | None = None
    private_key: Path | None = None
    names: tuple[str, ...] = ()
    """By which browsers call this PC, beside its addresses and its host name."""
    alarm_run: int = Field(5, ge=1)
    """So many parts in a row that are rejected or not inspected raise the alarm."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if bool(self.certificate) != bool(self.private_key):
            raise ValueError("certificate and private_key go together")
        if not (self.host.is_loopback or self.certificate):
            raise ValueError("a host other than loopback needs a certificate and a private_key")
        return self

    def tls(self, folder: Path) -> ssl.SSLContext | None:
        """Read the certificate and its key, whose paths start at `folder`."""
        if not (self.certificate and self.private_key):
            return None
        certificate, key = folder / self.certificate, folder / self.private_key
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        try:
            context.load_cert_chain(certificate, key, password="")
        except OSError as error:
            raise InputError(
                f"web: {certificate} and {key} must be a certificate and its unencrypted key, "
                f"both in PEM ({error.strerror})"
            ) from error
        return context
