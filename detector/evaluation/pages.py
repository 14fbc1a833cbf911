"""Filling in a report's template. Whatever goes in stays text."""

import base64
from pathlib import Path
from typing import Any

import jinja2


def fill(template: Path, **values: Any) -> str:
    """Give the page. It may include the shared report.css."""
    loader = jinja2.FileSystemLoader([template.parent, Path(__file__).parent])
    pages = jinja2.Environment(loader=loader, autoescape=True)
    pages.filters["base64"] = lambda content: base64.b64encode(content).decode()
    return pages.get_template(template.name).render(values)
