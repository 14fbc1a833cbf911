"""Time a line from trigger to gate with no station, with viewers, and with its web process killed.

The cell, the simulated panel and PLC, and the viewers each have a process. A viewer takes the
states and decodes the video, as a page does. WebRTC needs an interface beside loopback, and offers
its ports there, so run this in a network namespace such as that of tests/servers.py.
"""

import argparse
import asyncio
import contextlib
import multiprocessing
import os
import sqlite3
import subprocess
import tempfile
import time
from pathlib import Path

import aiohttp
import numpy as np
from aiortc import RTCConfiguration, RTCPeerConnection, RTCSessionDescription

from adapters.sim.conveyor import SimulatedPart
from adapters.sim.rig import free_port, simulated_rig
from benchmarks.line import PROGRAM
from detector.synthesis.simulator import WeldSimulator

CELL = """polarity = "voids-bright"
model = "weld"
mode = "assisted"
deadline_ms = {deadline_ms}
frame_shape = [{side}, {side}]
source = {{type = "zeromq", address = "{address}", allow_repeats = true}}
plc = {{type = "modbus", host = "127.0.0.1", port = {plc}}}
web = {{enabled = {enabled}, port = {port}}}
"""
CASES = "no station", "no viewer", "three viewers", "killed every 5 s"


async def watch(port, frames):
    """Be one viewer, and come back whenever the station goes."""

    async def decode(track):
        while await track.recv():
            frames.value += 1

    async with aiohttp.ClientSession() as client:
        while peer := RTCPeerConnection(RTCConfiguration(iceServers=[])):
            track = peer.addTransceiver("video", "recvonly").receiver
            await peer.setLocalDescription(await peer.createOffer())
            with contextlib.suppress(aiohttp.ClientError):
                async with client.ws_connect(f"http://127.0.0.1:{port}/api/live") as socket:
                    await socket.send_str(peer.localDescription.sdp)
                    async for message in socket:
                        if sdp := message.json().get("answer"):
                            await peer.setRemoteDescription(RTCSessionDescription(sdp, "answer"))
                            decoding = asyncio.create_task(decode(track.track))
                            decoding.add_done_callback(asyncio.Task.exception)
            await peer.close()


def viewers(port, frames):
    """Be three. They stand for other machines, so they give way to the cell."""
    os.nice(19)

    async def three():
        await asyncio.gather(*(watch(port, frames) for _ in range(3)))

    asyncio.run(three())


async def killing(cell):
    """Kill the web process again and again."""
    while True:
        await asyncio.sleep(5)
        killer = await asyncio.create_subprocess_exec(
            "pkill", "-9", "-P", str(cell.pid), "-f", "spawn_main"
        )
        await killer.wait()


async def measure(case, folder, pictures, options):
    """Give the times of all parts, and the video frames that were decoded meanwhile."""
    context, port = multiprocessing.get_context("spawn"), free_port()
    frames = context.Value("i", 0)
    async with simulated_rig(timeout_s=5) as rig, contextlib.AsyncExitStack() as stack:
        keys = {"address": rig.feed.settings.address, "plc": rig.settings.port, "port": port}
        enabled = str(case != CASES[0]).lower()
        (folder / "cell.toml").write_text(CELL.format(**keys, **vars(options), enabled=enabled))
        cell = await asyncio.create_subprocess_exec(
            PROGRAM, "run", folder / "cell.toml", stderr=subprocess.DEVNULL
        )
        stack.push_async_callback(cell.wait)
        stack.callback(cell.terminate)
        await rig.plc.until(lambda: rig.plc.ready)
        if case in CASES[2:]:
            (watching := context.Process(target=viewers, args=(port, frames))).start()
            stack.callback(watching.kill)
        await asyncio.sleep(5)
        if case == CASES[3]:
            stack.callback(asyncio.create_task(killing(cell)).cancel)
        times, began_at, frames.value = [], time.monotonic(), 0
        for number in range(round(options.seconds * options.rate)):
            await asyncio.sleep(began_at + number / options.rate - time.monotonic())
            passage = await rig.inspect(
                SimulatedPart(f"P{number}", [pictures[number % len(pictures)]])
            )
            times.append(passage.latency_ms)
        return times, frames.value


def main():
    """Print a table."""
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("side", 640), ("rate", 20), ("seconds", 45), ("deadline-ms", 250)):
        parser.add_argument(f"--{name}", type=int, default=default)
    options, rng = parser.parse_args(), np.random.default_rng(0)
    shape = options.side, options.side
    pictures = [WeldSimulator().part(rng, shape, flawed=n % 3 == 0).pixels for n in range(6)]
    print("                  parts  lost or late  ms, p50    p99   most  video frames")
    for case in CASES:
        with tempfile.TemporaryDirectory() as folder:
            times, frames = asyncio.run(measure(case, Path(folder), pictures, options))
            with contextlib.closing(sqlite3.connect(f"{folder}/data/flawgate.db")) as log:
                sound = "verdict != 'fault' AND delivery = 'acknowledged'"
                [(good,)] = log.execute(f"SELECT count(*) FROM verdicts WHERE {sound}")
        p50, p99, most = np.percentile(times, [50, 99, 100])
        counts = f"{case:16}  {len(times):5}  {len(times) - good:12}"
        print(f"{counts}  {p50:7.1f}  {p99:5.1f}  {most:5.1f}  {frames:12}")


if __name__ == "__main__":
    main()
