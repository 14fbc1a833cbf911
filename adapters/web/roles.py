"""What an account may do."""

from enum import StrEnum

DEMO_USER = "demo"


class Role(StrEnum):
    """Each may do all that the ones before it may."""

    VIEWER = "viewer"
    """Looks."""
    INSPECTOR = "inspector"
    """Decides on parts, tries images, and exports what was marked."""
    ENGINEER = "engineer"
    """Drafts recipes."""

    def covers(self, needed: Role) -> bool:
        """Whether it is that role, or a later one."""
        return list(Role).index(self) >= list(Role).index(needed)
