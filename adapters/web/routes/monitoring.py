"""For machines that watch the cell: `/healthz` and `/metrics`."""

import itertools
from collections.abc import Iterator

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.metrics_core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.utils import floatToGoString

from adapters.web.messages import State
from adapters.web.replies import as_json
from adapters.web.routes.live import present_state
from adapters.web.station import STATION
from adapters.web.tally import LATENCY_BOUNDS_MS

routes = web.RouteTableDef()


@routes.get("/healthz")
async def health(request: web.Request) -> web.Response:
    """Answer 200 if all that the line needs works. The plant's database is not among that."""
    state = present_state(request)
    is_well = all(up for name, up in state["up"].items() if name != "plant")
    told = {"ok": is_well} | {key: state[key] for key in ("ready", "obstacle", "up")}
    return as_json(told, 200 if is_well else 503)


@routes.get("/metrics")
async def metrics(request: web.Request) -> web.Response:
    """Give the figures to Prometheus."""
    figures = _Figures(present_state(request), request.app[STATION].viewers)
    return web.Response(
        body=generate_latest(figures), headers={"Content-Type": CONTENT_TYPE_LATEST}
    )


class _Figures:
    def __init__(self, state: State, viewers: int) -> None:
        self._state, self._viewers = state, viewers

    def collect(self) -> Iterator[Metric]:
        state = self._state
        for family, name, meaning, label, key in (
            (CounterMetricFamily, "parts", "Parts since the start", "verdict", "totals"),
            (CounterMetricFamily, "causes", "Parts by their worst reason", "cause", "causes"),
            (GaugeMetricFamily, "up", "Whether a component works", "component", "up"),
        ):
            metric = family(f"flawgate_{name}", meaning, labels=[label])
            for word, value in state[key].items():
                metric.add_metric([str(word)], value)
            yield metric
        yield GaugeMetricFamily("flawgate_ready", "Whether a part may come", state["ready"])
        yield GaugeMetricFamily("flawgate_alarm", "A run of bad parts", bool(state["alarm"]))
        yield GaugeMetricFamily("flawgate_viewers", "Open pages", self._viewers)
        bounds = (floatToGoString(ms / 1000) for ms in LATENCY_BOUNDS_MS)  # type: ignore[no-untyped-call]
        latency = state["latency_histogram"]
        yield HistogramMetricFamily(
            "flawgate_latency_seconds",
            "From a part's last frame to its verdict",
            buckets=list(zip(bounds, itertools.accumulate(latency["counts"]), strict=True)),
            sum_value=latency["sum_ms"] / 1000,
        )
