"""How the API answers."""

import logging

import pydantic_core
from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import ValidationError
from sqlalchemy.exc import SQLAlchemyError

from adapters.store.database import describe
from detector.arrays import Pixels
from detector.errors import InputError
from detector.schema import explain

logger = logging.getLogger(__name__)


def as_text(value: object) -> str:
    """Give JSON."""
    return pydantic_core.to_json(_encodable(value), inf_nan_mode="null").decode()


def as_json(value: object, status: int = 200) -> web.Response:
    """Answer with JSON."""
    return web.json_response(text=as_text(value), status=status)


def as_pixels(pixels: Pixels, **headers: str) -> web.Response:
    """Answer with rows of little-endian counts, since a browser would decode only eight bits."""
    (height, width), little = (
        pixels.shape,
        pixels.astype(pixels.dtype.newbyteorder("<"), copy=False),
    )
    headers |= {"Width": str(width), "Height": str(height), "Bits": str(8 * pixels.itemsize)}
    return web.Response(body=little.tobytes(), headers={f"X-{k}": v for k, v in headers.items()})


@web.middleware
async def explained(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Give every refusal as `{"error": ...}`."""
    try:
        return await handler(request)
    except web.HTTPError as error:
        return as_json({"error": error.text}, error.status)
    except ValidationError as error:
        return as_json({"error": explain(error)}, 400)
    except InputError as error:
        return as_json({"error": str(error)}, 400)
    except SQLAlchemyError as error:
        return as_json({"error": f"the log cannot be read: {describe(error)}"}, 503)
    except OSError as error:
        logger.debug("%s failed: %s", request.path, error)
        return as_json({"error": str(error)}, 503)


def _encodable(value: object) -> object:
    """Escape the bytes of a part's id or a file's name that are not UTF-8, as the log does."""
    match value:
        case str():
            return value.encode(errors="backslashreplace").decode()
        case dict():
            return {key: _encodable(inner) for key, inner in value.items()}
        case list() | tuple():
            return list(map(_encodable, value))
    return value
