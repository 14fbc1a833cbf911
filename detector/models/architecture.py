"""Which network a model is: a family, and the papers' modifications that are switched on."""

from collections.abc import Iterable
from typing import Literal, Self

from pydantic import model_validator

from detector.choices import Arch, Modification
from detector.errors import InputError
from detector.schema import Schema

Family = Literal["flawnet", "yolov5s", "yolov10n"]

_X = (Modification.NCA, Modification.BIFPN, Modification.EIOU)
_AFD = (Modification.AKCONV, Modification.FASTER, Modification.DYSAMPLE)
_NAMED: dict[Arch, tuple[Family, tuple[Modification, ...]]] = {
    Arch.FLAWNET: ("flawnet", ()),
    Arch.YOLOV5S: ("yolov5s", ()),
    Arch.X_YOLOV5S: ("yolov5s", _X),
    Arch.YOLOV10N: ("yolov10n", ()),
    Arch.AFD_YOLOV10: ("yolov10n", _AFD),
}
_ALLOWED = {"flawnet": (), "yolov5s": _X, "yolov10n": (*_AFD, Modification.DYNAMIC_SCOPE)}


class Architecture(Schema):
    """All that is needed to build a network, but for its number of classes."""

    family: Family
    modifications: tuple[Modification, ...] = ()

    @classmethod
    def named(
        cls, arch: Arch, add: Iterable[Modification] = (), remove: Iterable[Modification] = ()
    ) -> Self:
        """Start from a named network, and switch modifications on or off."""
        family, usual = _NAMED[arch]
        add, remove = set(add), set(remove)
        if foreign := sorted((add | remove) - set(_ALLOWED[family])):
            known = ", ".join(_ALLOWED[family]) or "none"
            raise InputError(f"{arch} has no modification {foreign[0]}; it has {known}")
        chosen = {*usual, *add} - remove
        if Modification.DYNAMIC_SCOPE in chosen and Modification.DYSAMPLE not in chosen:
            raise InputError("dynamic-scope is a form of dysample, so switch that on too")
        return cls(family=family, modifications=tuple(m for m in Modification if m in chosen))

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if not set(self.modifications) <= set(_ALLOWED[self.family]):
            raise ValueError(f"{self.family} cannot have these modifications")
        return self

    def __contains__(self, modification: Modification) -> bool:
        return modification in self.modifications

    def __str__(self) -> str:
        names = {recipe: str(arch) for arch, recipe in _NAMED.items()}
        spelt = "+".join([self.family, *self.modifications])
        return names.get((self.family, self.modifications), spelt)
