"""The live picture. It is drawn once for all viewers, and only while somebody looks."""

import asyncio
from typing import cast

import cv2
import numpy as np

from adapters.web.line import RemoteLine
from adapters.web.messages import Preview, StationConfig
from agent.rules.layout import Layout
from agent.values.scenes import Pose
from detector.arrays import Pixels
from detector.overlay import Picture, draw_indications, draw_zones, to_picture

_SIDE_PX, _WEIGHT, _MOST_DRAWN = 1024, 2, 200
_NOTHING: Picture = np.zeros((_SIDE_PX, _SIDE_PX, 3), np.uint8)


class Screen:
    """Indications and zones are part of the picture, so they cannot be out of step with it."""

    def __init__(self, line: RemoteLine, config: StationConfig) -> None:
        self._line, self._views, self._lock = line, config.views, asyncio.Lock()
        self._picture, self._number = _NOTHING, 0
        self._jpeg: bytes | None = None

    async def picture(self) -> Picture:
        """Give the same array for as long as nothing has changed."""
        async with self._lock:
            number = (self._line.state or {}).get("picture") or 0
            if number != self._number:
                picture = _NOTHING
                if number and (preview := await self._line.look()):
                    layout = self._views[preview.pairing.recipe, preview.pairing.view].layout
                    picture = await asyncio.to_thread(draw, preview, layout)
                self._picture, self._jpeg, self._number = picture, None, number
            return self._picture

    async def jpeg(self) -> bytes:
        """Give it as a still."""
        await self.picture()
        async with self._lock:
            if not self._jpeg:
                _, encoded = await asyncio.to_thread(cv2.imencode, ".jpg", self._picture)
                self._jpeg = encoded.tobytes()
            return self._jpeg


def draw(preview: Preview, layout: Layout) -> Picture:
    """Fit a frame to the screen, with its zones, its indications and its part's id."""
    scale = _SIDE_PX / max(preview.pixels.shape)
    height, width = (max(16, round(side * scale / 2) * 2) for side in preview.pixels.shape)
    how = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    small = cast("Pixels", cv2.resize(preview.pixels, (width, height), interpolation=how))
    picture, scene = to_picture(~small if preview.inverted else small), preview.scene
    stretch = np.divide((width, height), preview.pixels.shape[::-1], dtype=np.float32)
    if layout.shape == preview.pixels.shape:
        lines = layout.lines(scene.pose if scene else Pose())
        draw_zones(picture, (one._replace(points_xy=one.points_xy * stretch) for one in lines), 2)
    if scene:
        found = scene.indications[np.argsort(-scene.indications.scores)[:_MOST_DRAWN]]
        named = [(one.name.replace("_", " "), one.outline.points_xy * stretch) for one in found]
        draw_indications(picture, named, _WEIGHT)
    caption = ascii(f"{preview.part_id[-60:]}  {preview.pairing.view}")[1:-1]
    picture = cv2.copyMakeBorder(picture, 0, 36, 0, 0, cv2.BORDER_CONSTANT)
    cv2.putText(picture, caption, (8, height + 26), cv2.FONT_HERSHEY_SIMPLEX, 0.7, (200,) * 3)
    return picture
