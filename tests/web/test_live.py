import asyncio
import os
import signal

import cv2
import numpy as np
from prometheus_client.parser import text_string_to_metric_families

from adapters.sim.plc import Gate
from adapters.web.advice import advice_for
from adapters.web.tally import Tally
from agent.values.health import Health
from agent.values.verdicts import Cause, Outcome, Reason, Verdict
from tests.adapters.cell import eventually
from tests.web.station import PICTURES, RECIPE, running_station, web_process

ZONED = (
    RECIPE + "[views.main]\nframe_shape = [256, 320]\nzones.a = [[20, 80], [300, 80], [160, 190]]"
)


async def test_state_health_and_metrics_follow_the_line(station):
    for number, verdict in enumerate(["accept", "accept", "reject", "fault"]):
        await station.send(f"P{number}", verdict)
    state = await station.state(lambda state: len(state["recent"]) == 4)
    assert (state["yield"], state["alarm"], state["ready"]) == (0.5, None, True)
    assert "Switch the tube on" in state["recent"][0]["advice"]
    assert (await station.get("/healthz"))["ok"]
    families = list(text_string_to_metric_families((await station.get("/metrics")).decode()))
    samples = {(s.name, *s.labels.values()): s.value for one in families for s in one.samples}
    assert all(one.name.startswith("flawgate_") for one in families)
    assert samples["flawgate_parts_total", "accept"] == 2
    assert samples["flawgate_causes_total", "tube_off"] == 1
    assert samples["flawgate_latency_seconds_count",] == 4

    station.cell.rig.feed.close()
    state = await station.state(lambda state: not state["up"]["source"])
    assert state["obstacle"]["cause"] == "source_down"
    assert not (await station.get("/healthz", 503))["ready"]


async def test_picture_has_its_zones_and_indications_and_goes_with_a_lost_frame(tmp_path):
    async with running_station(tmp_path, ZONED) as station:
        await station.send("P1", "review")
        await station.state(lambda state: state["picture"])
        still = np.frombuffer(await station.get("/api/live.jpg"), np.uint8)
        blue, _, red = cv2.split(cv2.imdecode(still, cv2.IMREAD_COLOR).astype(int))
        scale = blue.shape[1] / 320
        y, x = np.nonzero(red - blue > 100)
        assert np.sum(abs(np.hypot(x - 150 * scale, y - 120 * scale) - 8 * scale) < 8) > 100
        assert (blue - red)[round(80 * scale), round(100 * scale)] > 100

        station.cell.rig.feed.lose()
        await station.cell.send_part("P2", None)
        state = await station.state(lambda state: len(state["recent"]) > 1)
        assert state["picture"] is None


async def test_line_runs_on_while_the_web_process_is_frozen_or_killed(station):
    await station.send("P0", "accept")
    await station.state()
    for number in (signal.SIGSTOP, signal.SIGKILL):
        os.kill((victim := web_process()).pid, number)
        for part in range(5):
            assert await station.cell.gate_for(f"{number}-{part}") is Gate.PASS
    await eventually(lambda: web_process() not in (None, victim))
    await station.state(lambda state: state["totals"]["accept"] == 11)
    assert {row.delivery for row in station.cell.records()} == {"acknowledged"}


async def test_a_bad_offer_is_refused_and_the_states_go_on(station):
    async with station.client.ws_connect("/api/live") as socket, asyncio.timeout(30):
        await socket.send_str("m=video nonsense")
        while "answer" not in (message := await socket.receive_json()):
            pass
        assert message["answer"] is None
        assert "state" in await socket.receive_json()


def test_alarm_is_raised_by_a_run_and_cleared_by_a_good_part():
    tally, alarms = Tally(alarm_run=3, now=0), []
    for outcome in ["reject", "fault", "accept", "reject", "reject", "fault", "reject", "review"]:
        reasons = () if outcome == "accept" else (Reason(Cause.FORBIDDEN, "", Outcome(outcome)),)
        tally.add(Verdict("P", reasons, 0), now=len(alarms))
        alarms.append(tally.state(Health(None, None, {}), now=30)["alarm"])
    assert alarms == [None] * 5 + [3, 4, None]
    assert [tally.state(Health(None, None, {}), at)["parts_a_minute"] for at in (63, 99)] == [4, 0]


def test_every_fault_has_advice_of_its_own():
    general = advice_for(Reason(Cause.FORBIDDEN, ""))
    assert all(advice_for(Reason(cause, "")) != general for cause in Cause if cause >= 10)


async def test_after_a_backlog_the_picture_is_of_the_last_part(tmp_path):
    async with running_station(tmp_path, plc=None) as station:
        for number in range(150):
            await station.cell.rig.feed.send(f"P{number}", PICTURES["accept"])
        state = await station.state(lambda state: state["totals"]["accept"] == 150)
        assert (state["picture"], state["inspecting"]) == (150, None)
