"""Which network a model is: a family, and the papers' modifications that are switched on."""

from collections.abc import Iterable
from itertools import chain
from typing import Self

from pydantic import model_validator

from detector.choices import Modification
from detector.errors import InputError
from detector.models.families import FAMILIES, networks
from detector.schema import Schema


class Architecture(Schema):
    """All that is needed to build a network, but for its number of classes."""

    family: str
    modifications: tuple[Modification, ...] = ()

    @classmethod
    def named(
        cls, name: str, add: Iterable[Modification] = (), remove: Iterable[Modification] = ()
    ) -> Self:
        """Start from a named network, and switch modifications on or off."""
        if name not in networks():
            raise InputError(f"there is no network {name!r}; there are {', '.join(networks())}")
        (family, usual), add, remove = networks()[name], set(add), set(remove)
        if foreign := sorted((add | remove).difference(known := _modifications_of(family))):
            listed = ", ".join(known) or "none"
            raise InputError(f"{name} has no modification {foreign[0]}; it has {listed}")
        chosen = {*usual, *add} - remove
        if Modification.DYNAMIC_SCOPE in chosen and Modification.DYSAMPLE not in chosen:
            raise InputError("dynamic-scope is a form of dysample, so switch that on too")
        return cls(family=family, modifications=tuple(m for m in Modification if m in chosen))

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if self.family not in FAMILIES:
            raise ValueError(f"family: must be one of {', '.join(FAMILIES)}")
        if not set(self.modifications) <= set(_modifications_of(self.family)):
            raise ValueError(f"{self.family} cannot have these modifications")
        return self

    def __contains__(self, modification: Modification) -> bool:
        return modification in self.modifications

    def __str__(self) -> str:
        names = {parts: name for name, parts in networks().items()}
        spelt = "+".join([self.family, *self.modifications])
        return names.get((self.family, self.modifications), spelt)


def _modifications_of(family: str) -> list[Modification]:
    return list(chain(*FAMILIES[family].variants.values(), FAMILIES[family].options))
