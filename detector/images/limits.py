"""The sizes of frame that can be inspected."""

from typing import Annotated

from pydantic import Field

from detector.errors import InspectionError

MIN_SIDE = 32
MAX_SIDE = 32_768
MAX_PIXELS = 8192 * 8192
MAX_PAGES = 10_000

Side = Annotated[int, Field(ge=MIN_SIDE, le=MAX_SIDE)]


def check_size(height: int, width: int, pages: int = 1) -> None:
    """Refuse a frame that is too small or too large to inspect, or a file with too many."""
    if min(height, width) < MIN_SIDE:
        raise InspectionError(f"{width}x{height} pixels is under the limit of {MIN_SIDE} a side")
    if max(height, width) > MAX_SIDE or height * width > MAX_PIXELS:
        raise InspectionError(
            f"{width}x{height} pixels is over the limit of {MAX_SIDE} a side and 8192x8192 in all"
        )
    if not 1 <= pages <= MAX_PAGES:
        raise InspectionError(f"its number of pages is outside the limit of 1 to {MAX_PAGES}")
