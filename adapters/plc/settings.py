"""The `[plc]` section of a cell's settings."""

import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, SecretStr, model_validator

from adapters.plc.signals import WORDS
from detector.schema import Schema

_DB_WORD = re.compile(r"DB(\d{1,5})\.DBW(\d{1,5})")


class _Plc(Schema):
    host: str = Field(pattern=r"^[\w.-]+$")
    poll_ms: float = Field(5, gt=0, le=50)
    """Pause between two reads. A verdict does not wait for it."""
    timeout_ms: float = Field(250, gt=0, le=10_000)
    """A request that is unanswered for this long drops the connection."""
    byte_order: Literal["as-is", "swapped"] = "as-is"
    """Within each word, for a gateway that turns them."""
    word_order: Literal["as-is", "swapped"] = "as-is"
    """Within each pair of words, for a PLC that keeps the blocks as 32-bit values."""
    string_order: Literal["high-first", "low-first"] = "high-first"
    """Which half of a word holds the earlier of two characters of a part's id."""


class ModbusSettings(_Plc):
    """A PLC that serves Modbus TCP. Both blocks of signals are its holding registers."""

    type: Literal["modbus"]
    port: int = Field(502, ge=1, le=65535)
    unit: int = Field(1, ge=0, le=255)
    read_from: int = Field(0, ge=0, le=65536 - WORDS)
    """First register, counted from 0, of the block that the PLC writes."""
    write_to: int = Field(100, ge=0, le=65536 - WORDS)
    """First register of the block that Flawgate writes."""

    @staticmethod
    def address(block: int, word: int) -> str:
        """Name one word of a block."""
        return f"register {block + word}"

    @model_validator(mode="after")
    def _apart(self) -> Self:
        if abs(self.read_from - self.write_to) < WORDS:
            raise ValueError(f"read_from and write_to overlap; each block has {WORDS} registers")
        return self


class S7Settings(_Plc):
    """A Siemens PLC that permits PUT and GET, with the blocks in data blocks of standard access."""

    type: Literal["s7"]
    port: int = Field(102, ge=1, le=65535)
    rack: int = Field(0, ge=0, le=7)
    slot: int = Field(1, ge=0, le=31)
    read_from: str = Field("DB1.DBW0", pattern=f"^{_DB_WORD.pattern}$")
    write_to: str = Field("DB1.DBW64", pattern=f"^{_DB_WORD.pattern}$")

    @staticmethod
    def locate(block: str) -> tuple[int, int]:
        """Give the number of the data block, and the first byte."""
        number, first = map(int, _DB_WORD.findall(block)[0])
        return number, first

    @classmethod
    def address(cls, block: str, word: int) -> str:
        """Name one word of a block."""
        number, first = cls.locate(block)
        return f"DB{number}.DBW{first + 2 * word}"

    @model_validator(mode="after")
    def _apart(self) -> Self:
        (one, start), (other, end) = self.locate(self.read_from), self.locate(self.write_to)
        if one == other and abs(start - end) < 2 * WORDS:
            raise ValueError(f"read_from and write_to overlap; each block has {2 * WORDS} bytes")
        return self


class _Named(_Plc):
    read_from: str
    write_to: str

    @staticmethod
    def address(block: str, word: int) -> str:
        """Name one word of a block."""
        return f"{block}[{word}]"

    @model_validator(mode="after")
    def _apart(self) -> Self:
        if self.read_from.casefold() == self.write_to.casefold():
            raise ValueError("read_from and write_to must be two arrays")
        return self


class EthernetIpSettings(_Named):
    """A Logix PLC. Each block is a tag of type INT[32]."""

    type: Literal["ethernet-ip"]
    port: int = Field(44818, ge=1, le=65535)
    slot: int = Field(0, ge=0, le=255)
    micro800: bool = Field(False, strict=True)
    read_from: str = Field("ToFlawgate", pattern=r"^[A-Za-z_][\w:.]*$")
    write_to: str = Field("FromFlawgate", pattern=r"^[A-Za-z_][\w:.]*$")


class OpcUaSettings(_Named):
    """A PLC that serves OPC UA. Each block is a variable that holds 32 Int16 or UInt16."""

    type: Literal["opcua"]
    port: int = Field(4840, ge=1, le=65535)
    path: str = Field("", pattern=r"^(/[^\s@]*)?$")
    """What follows the port in the endpoint's address."""
    read_from: str = Field("ns=2;s=ToFlawgate", pattern=r"^(ns=\d+;)?(i=\d+|[sgb]=.+)$")
    write_to: str = Field("ns=2;s=FromFlawgate", pattern=r"^(ns=\d+;)?(i=\d+|[sgb]=.+)$")
    security: Literal["Basic256Sha256", "Aes128Sha256RsaOaep", "Aes256Sha256RsaPss", "none"] = (
        "Basic256Sha256"
    )
    """The policy with which messages are signed and encrypted."""
    server_certificate: Path | None = None
    """The PLC's own, as exported from it. No other is trusted."""
    certificate: Path = Path("opcua/flawgate.der")
    """Flawgate's, for the PLC to trust. If it and its key are absent, they are made."""
    private_key: Path = Path("opcua/flawgate.pem")
    user: str | None = None
    password: SecretStr | None = None
    """From FLAWGATE_PLC__PASSWORD only."""
    password_file: Path | None = None
    log_in_by_certificate: bool = Field(False, strict=True)
    """Show `certificate` as the user's too."""

    @model_validator(mode="after")
    def _secure(self) -> Self:
        secrets = bool(self.password) + bool(self.password_file)
        if self.security != "none" and not self.server_certificate:
            raise ValueError(
                'server_certificate: name the PLC\'s certificate, or set security = "none"'
            )
        if self.security == "none" and (self.user or self.log_in_by_certificate):
            raise ValueError(
                'security: with "none", anyone could pose as the PLC and take the login'
            )
        if bool(self.user) != secrets or (self.user and self.log_in_by_certificate):
            raise ValueError(
                "user goes with one of FLAWGATE_PLC__PASSWORD and password_file, alone"
            )
        return self


type AnyPlc = ModbusSettings | OpcUaSettings | S7Settings | EthernetIpSettings
type PlcSettings = Annotated[AnyPlc, Field(discriminator="type")]


def mirrored(settings: AnyPlc) -> AnyPlc:
    """Swap the blocks, as the PLC's own program sees them."""
    return settings.replace(read_from=settings.write_to, write_to=settings.read_from)
