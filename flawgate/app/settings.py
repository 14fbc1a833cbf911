"""A cell's settings, from a TOML file and the environment."""

import os
from datetime import time
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, SecretStr, ValidationError, model_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict, SettingsError

from adapters.plc.settings import PlcSettings
from adapters.recording.recorder import RecordingSettings
from adapters.sources.settings import FolderSettings, SourceSettings, ZeroMqSettings, one_or_more
from adapters.store.evidence_collector import EvidenceSettings
from adapters.web.settings import WebSettings
from agent.values.verdicts import Mode
from detector.choices import Device, Polarity
from detector.errors import InputError
from detector.images.limits import MAX_PIXELS, Side
from detector.models.card import PixelMm
from detector.schema import explain, read_toml

_PREFIX = "FLAWGATE_"
_TYPES = "folder", "zeromq", "genicam", "python", "modbus", "opcua", "s7", "ethernet-ip"

Name = Annotated[str, Field(min_length=1)]


class CellSettings(BaseSettings):
    """One inspection cell. Relative paths start at the folder of its file."""

    model_config = SettingsConfigDict(
        env_prefix=_PREFIX, env_nested_delimiter="__", frozen=True, allow_inf_nan=False
    )

    name: Name = "cell"
    """Stored with each verdict, to tell cells apart in one database."""
    mode: Mode = Mode.SHADOW
    """By default verdicts are logged, and the PLC is given no result."""
    polarity: Polarity
    """It has no default, since the wrong one hides flaws."""
    pixel_mm: PixelMm | None = None
    """The size of a pixel at the part. Without it, frames are judged at the size that they have."""
    model: Name
    recipe: Annotated[tuple[Path, ...], BeforeValidator(one_or_more), NoDecode] = ()
    """One file or several. Without any, every class of the model is forbidden."""
    device: Device = Device.AUTO
    views: tuple[Name, ...] | None = Field(None, min_length=1)
    """The pictures that each part must have, unless its recipe lists them. By default one."""
    deadline_ms: float = Field(5000, ge=10, le=3_600_000)
    """From a part's first trigger or frame to its verdict. With a PLC it must be stated."""
    frame_shape: tuple[Side, Side] = (640, 640)
    """Height and width to warm up with. Any other works too, but its first frame is slower."""
    queue_mb: int = Field(256, ge=1)
    """Room for frames that wait for the engine."""
    data_dir: Path = Path("data")
    database: SecretStr | None = None
    """The URL of the plant's database, to which the log in `data_dir` is forwarded."""
    evidence: EvidenceSettings = EvidenceSettings()
    recording: RecordingSettings | None = None
    web: WebSettings = WebSettings()
    log_format: Literal["text", "json"] = "text"
    """Of the messages on standard error."""
    shift_starts: Annotated[tuple[time, ...], Field(max_length=24)] = ()
    """Local times at which the known-bad check expires. By default it never does."""
    source: Annotated[tuple[SourceSettings, ...], BeforeValidator(one_or_more)] = Field(
        min_length=1
    )
    """One table, or several."""
    plc: PlcSettings | None = None
    """Without one, the feed names the parts."""

    @classmethod
    def settings_customise_sources(cls, *_: Any, **sources: Any) -> tuple[Any, ...]:
        """Let the environment override the file."""
        return sources["env_settings"], sources["init_settings"]

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        folders = sum(isinstance(source, FolderSettings) for source in self.source)
        if self.views and len(set(self.views)) < len(self.views):
            raise ValueError("views: a name stands twice")
        if self.frame_shape[0] * self.frame_shape[1] > MAX_PIXELS:
            raise ValueError(f"frame_shape: is over the limit of {MAX_PIXELS} pixels")
        if folders and self.plc:
            raise ValueError("plc: a folder cannot prove which part a file shows; remove [plc]")
        if 0 < folders < len(self.source):
            raise ValueError("source: files wait and live frames cannot, so a cell takes one kind")
        names = {source.name for source in self.source}
        if len(self.source) > 1 and len(names - {None}) < len(self.source):
            raise ValueError("source: each of several needs a name of its own")
        kinds = [s.format if isinstance(s, ZeroMqSettings) else s.type for s in self.source]
        if kinds.count("python") > 1:
            raise ValueError(
                'source: only one may be of type "python"; let it take all their views'
            )
        if len(self.recipe) > 1 and not (self.plc or set(kinds) <= {"flawgate", "python"}):
            raise ValueError("recipe: only a PLC or Flawgate's own feed can choose among several")
        if self.plc and "deadline_ms" not in self.model_fields_set:
            raise ValueError("deadline_ms: a cell with a PLC must state it")
        return self


def load_settings(path: Path) -> CellSettings:
    """Read a cell's file, with the environment's overrides."""
    for variable in os.environ:
        key = variable.removeprefix(_PREFIX).partition("__")[0].lower()
        if variable.startswith(_PREFIX) and key not in CellSettings.model_fields:
            raise InputError(f"environment variable {variable}: there is no setting {key}")
    keys = read_toml(path)
    if isinstance(plc := keys.get("plc"), dict) and "password" in plc:
        raise InputError(
            f"{path}: plc.password: give it as {_PREFIX}PLC__PASSWORD, or name a password_file"
        )
    try:
        return CellSettings(**keys)
    except ValidationError as error:
        overridden = any(variable.startswith(_PREFIX) for variable in os.environ)
        where = f"{path} with the {_PREFIX} variables" if overridden else path
        raise InputError(f"{where}: {explain(error, _TYPES)}") from error
    except SettingsError as error:
        raise InputError(f"environment: {error}; write lists as JSON") from error
