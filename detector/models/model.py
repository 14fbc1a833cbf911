"""The model file: a zip of the card, the weights for torch, and the same network as ONNX."""

import hashlib
import zipfile
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Self

from pydantic import Field, TypeAdapter, ValidationError

from detector.errors import InputError, check_bytes
from detector.files import written_whole
from detector.models.card import Card
from detector.schema import explain

_BUNDLED = Path(__file__).with_name("bundled")
_MEMBERS = ("card.json", "body.onnx", "front.onnx", "weights.safetensors", "split.json")
_RANGES_MEMBER = "ranges.json"
_KNOWN_MEMBERS = "known-bad.png", "known-good.png"
_MOST_MIB = 512
_DAMAGE = zipfile.BadZipFile, zlib.error, KeyError, EOFError, OSError, RuntimeError, ValueError
RANGES = TypeAdapter(dict[str, Annotated[float, Field(gt=0, allow_inf_nan=False)]])


@dataclass(frozen=True)
class Model:
    """A trained network, as data only: loading one runs no code from it.

    One that came from an ONNX file has only a body, and so runs only on the CPU.
    """

    name: str
    card: Card
    body_onnx: bytes
    front_onnx: bytes = b""
    """The part that needs float32. It is a graph of its own, since OpenVINO sets one precision."""
    weights: bytes = b""
    split_json: bytes = b"[]"
    """Which images it was trained on and which were held out: see `detector.data.splits`."""
    ranges_json: bytes = b""
    """Only in a model that was found to keep its accuracy in INT8: see `engines.int8`."""
    known_pngs: tuple[bytes, ...] = field(default=(), kw_only=True)
    """A bad and a good picture, or none: see `detector.runtime.self_test`."""

    @classmethod
    def load(cls, name_or_path: str, folder: Path = Path()) -> Self:
        """Open a bundled model by its name, or a model or ONNX file from `folder`."""
        path = locate_model(name_or_path, folder)
        if path.suffix.lower() == ".onnx":
            check_bytes(path, path.stat().st_size, _MOST_MIB)
            from detector.models.exchange import read_onnx

            beside = [path.with_suffix(f".{name}") for name in _KNOWN_MEMBERS]
            check_bytes(path, sum(one.stat().st_size for one in beside if one.exists()), _MOST_MIB)
            known = tuple(map(Path.read_bytes, beside)) if any(map(Path.exists, beside)) else ()
            return cls(path.stem, *read_onnx(path), known_pngs=known)
        try:
            with zipfile.ZipFile(path) as archive:
                check_bytes(path, sum(one.file_size for one in archive.infolist()), _MOST_MIB)
                has_known = _KNOWN_MEMBERS[0] in archive.namelist()
                known = tuple(map(archive.read, _KNOWN_MEMBERS)) if has_known else ()
                card, *network = map(archive.read, _MEMBERS)
                if _RANGES_MEMBER in archive.namelist():
                    network.append(archive.read(_RANGES_MEMBER))
            if not network[0]:
                raise ValueError("it holds no network")
            # Importing onnx takes long, and no graph can name a file without this key.
            for graph in (one for one in network[:2] if b"location" in one):
                from detector.models.exchange import parse_onnx

                parse_onnx(path, graph)
            return cls(path.stem, Card.model_validate_json(card), *network, known_pngs=known)
        except ValidationError as error:
            raise InputError(f"{path}: card.json: {explain(error)}") from error
        except _DAMAGE as error:
            raise InputError(f"{path}: damaged, or not a Flawgate model ({error})") from error

    def save(self, path: Path) -> None:
        """Write the file whole or not at all."""
        with (
            written_whole(path) as partial,
            zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED) as archive,
        ):
            for member, content in zip(_MEMBERS, self._contents(), strict=True):
                archive.writestr(member, content)
            for member, content in zip(_KNOWN_MEMBERS, self.known_pngs, strict=False):
                archive.writestr(member, content)
            if self.ranges_json:
                archive.writestr(_RANGES_MEMBER, self.ranges_json)

    @property
    def sha256(self) -> str:
        """A digest of the card and the network, whatever the file is called."""
        return hashlib.sha256(b"".join([*self._contents(), self.ranges_json])).hexdigest()

    def _contents(self) -> tuple[bytes, ...]:
        card = self.card.model_dump_json(indent=2).encode()
        return card, self.body_onnx, self.front_onnx, self.weights, self.split_json


def locate_model(name_or_path: str, folder: Path = Path()) -> Path:
    """Find a bundled model's file by its name, or another from `folder`."""
    bundled = bundled_models()
    if not (path := bundled.get(name_or_path, folder / name_or_path)).is_file():
        raise InputError(f"{path}: no such model file; bundled models: {', '.join(bundled)}")
    return path


def bundled_models() -> dict[str, Path]:
    """List the models that come with Flawgate."""
    return {path.stem: path for path in sorted(_BUNDLED.glob("*.flawgate"))}
