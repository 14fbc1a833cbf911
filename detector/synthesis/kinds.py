"""The flaws of welds and of castings: how often each is drawn, and its size, place and shape."""

from dataclasses import dataclass

Range = tuple[float, float]


@dataclass(frozen=True)
class Kind:
    """One form that a class of flaw takes."""

    name: str
    weight: float
    half_width_px: Range
    elongation: Range
    across: Range = (0, 0.9)
    """In a weld, its distance from the centre line, in half widths of the weld."""
    swing: float = 1.5
    """Spread of its angle to the weld or the nearest edge, in radians."""
    roughness: float = 0.06
    wander_px: float = 0
    bluntness: float = 2
    """The power of its ends: 2 is an ellipse's, and more is squarer."""
    least_depth: float = 0
    """As a share of the attenuation of the weld's cap, or of the casting's wall."""
    most_depth: float = 1.6
    lumps: float = 0
    """How far it departs from a lens in every direction."""
    sponge: float = 0
    """How much of it is metal, between filaments."""
    ring: float = 0
    """How much shallower it is in the middle."""
    clusters: float = 0
    """The chance that several lie together."""
    dense: bool = False
    """It absorbs more than the metal around it."""

    @property
    def is_compact(self) -> bool:
        """Whether one box describes it at any size."""
        return self.elongation[1] <= 3 and not self.wander_px


_PORE, _SLAG, _CRACK = "porosity", "slag_inclusion", "crack"
_FUSION, _PENETRATION = "lack_of_fusion", "lack_of_penetration"

WELD = (
    Kind(_PORE, 36, (2.8, 10), (1, 2), clusters=0.2, lumps=0.08),
    Kind(_PORE, 2, (3.5, 10), (1, 1.5), (0, 3)),
    Kind(_PORE, 5, (10, 45), (1, 1.5), (0, 0.7), least_depth=0.15, lumps=0.08),
    Kind(_PORE, 1.5, (12, 35), (1, 1.3), (0, 0.6), least_depth=0.2, ring=0.9),
    Kind(_SLAG, 12, (3, 20), (1.8, 4.5), (0, 0.8), 0.25, 0.25, 3, lumps=0.25),
    Kind(_CRACK, 7, (0.7, 2), (14, 70), (0, 0.8), 0.7, 0.3, 3, 3),
    Kind(_CRACK, 6, (0.8, 2.2), (16, 70), (0, 0.3), 0.06, 0.3, 1.5, 3),
    Kind(_FUSION, 13, (1.8, 13), (5, 26), (0.3, 1.05), 0.02, 0.2, 1.5, 3, 0.15),
    Kind(_FUSION, 4, (8, 26), (1.8, 9), (0.7, 1.15), 0.03, 0.12, 1.5, 2, 0.35),  # at the toe
    Kind(_PENETRATION, 6, (1.5, 7), (12, 90), (0, 0.15), 0.005, 0.08, 0.3, 8, 0.22),
    # Where the arc broke, the groove is open to its root, or a stretch of a whole pass is missing.
    Kind(_PENETRATION, 6, (5, 30), (15, 120), (0, 0.1), 0.003, 0.05, 0.3, 8, 1.15),
    Kind(_PENETRATION, 5, (16, 70), (1.5, 6), (0, 0.3), 0.1, 0.2, 5, 3, 0.7, lumps=0.2),
)

CASTING = (
    Kind("gas_hole", 50, (1.8, 8), (1, 1.9), swing=0.8, clusters=0.1),
    Kind("gas_hole", 5, (8, 24), (1, 2), roughness=0.12, lumps=0.2),
    Kind("shrinkage", 7, (5, 22), (1.3, 3), swing=0.4, roughness=0.25, lumps=0.5, sponge=0.4),
    Kind(
        "shrinkage",
        13,
        (12, 55),
        (1, 3),
        swing=0.3,
        roughness=0.15,
        most_depth=0.35,
        lumps=0.3,
        sponge=0.85,
    ),
    Kind("shrinkage", 3, (14, 40), (1, 2.5), swing=0.3, roughness=0.3, lumps=0.7, sponge=0.45),
    Kind("inclusion", 5, (3, 10), (1.2, 3), roughness=0.3, bluntness=4, lumps=0.6),
    Kind("inclusion", 3, (3.5, 9), (1, 2.5), bluntness=4, least_depth=0.2, lumps=0.6, dense=True),
    Kind(_CRACK, 9, (0.7, 2.2), (12, 60), roughness=0.4, wander_px=5, bluntness=3),
)


def names_of(kinds: tuple[Kind, ...]) -> tuple[str, ...]:
    """List the names, once each."""
    return tuple(dict.fromkeys(kind.name for kind in kinds))
