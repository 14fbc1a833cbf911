"""A verdict as JSON, and as the name of a file."""

import re
from typing import Any

from agent.values.verdicts import Listed, Verdict


def file_name(label: str | None, verdict_id: str) -> str:
    """Name a file after an inspection. A part's id may hold anything, and come again."""
    plain = re.sub(r"[^\w.-]|^[.-]", "_", label or "")[:50]
    return f"{plain}-{verdict_id[24:]}"


def as_json(verdict: Verdict) -> dict[str, Any]:
    """Give a verdict's word, reasons and indications."""
    section = {"section": vars(verdict.section)} if verdict.section else {}
    return section | {
        "verdict": verdict.outcome,
        "reasons": [reason.message for reason in verdict.reasons],
        "breaches": [{"verdict": r.outcome} | vars(r.breach) for r in verdict.reasons if r.breach],
        "indications": list(map(indication_as_json, verdict.indications)),
    }


def indication_as_json(listed: Listed) -> dict[str, Any]:
    """Give its class, score, box, measures and outline."""
    number, name, score, xyxy, outline, scene, zones = listed
    box = [round(side, 1) for side in xyxy]
    found = {"number": number, "class": name, "score": round(score, 4), "box": box}
    measures = outline.measures()
    if (position_px := scene.position_px(xyxy)) is not None:
        measures["position_px"] = round(position_px, 1)
    if pixel_mm := scene.pixel_mm:
        lengths = {key: value for key, value in measures.items() if key.endswith("_px")}
        measures |= {f"{key[:-2]}mm": round(px * pixel_mm, 3) for key, px in lengths.items()}
        measures["area_mm2"] = round(outline.area_px2 * pixel_mm**2, 4)
    return found | measures | {"page": scene.page, "zones": zones, "outline": outline.corners()}
