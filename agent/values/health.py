"""Whether the line can take another part."""

from dataclasses import dataclass

from agent.values.verdicts import Cause


@dataclass(frozen=True)
class Status:
    """The agent's state at one moment."""

    obstacle: Cause | None
    """Why it is not ready, or None if it is."""
    exposed: int = 0
    """Sequence number of the latest trigger whose frame has arrived."""
    armed: bool = True
    """Whether the cameras have acted on the latest trigger."""

    @property
    def alive(self) -> bool:
        """Whether the pipeline is moving. The heartbeat advances only then."""
        return self.obstacle is not Cause.ENGINE_STALLED


@dataclass(frozen=True)
class Health:
    """The same for people, piece by piece."""

    obstacle: Cause | None
    why: str | None
    """More on the obstacle, where its name does not say all."""
    up: dict[str, bool]
    """Whether the source, the engine, the database and any PLC work."""
