"""The page in Chromium. `test_browser.py` runs this file inside a network namespace."""

import asyncio
import os
import re
import shutil
import signal
import ssl
import time

import cv2
import pytest
from playwright.async_api import async_playwright, expect

from agent.rules.recipe import Recipe
from tests.adapters.cell import eventually
from tests.web.station import PASSWORD, PICTURES, running_station, web_process
from tests.web.test_access import write_certificate

expect.set_options(timeout=20_000)

KEEP_PEERS = """window.RTCPeerConnection = class extends RTCPeerConnection {
    constructor(...given) { super(...given); window.peer = this; }
}"""
DECODED = """async () => [...(await peer.getStats()).values()]
    .find((one) => one.type === "inbound-rtp")?.framesDecoded ?? 0"""
CONTRAST = """(video) => {
    const pen = new OffscreenCanvas(10, 10).getContext("2d");
    pen.drawImage(video, 0, 0, 10, 10);
    const [beside, band] = [1, 6].map((y) => pen.getImageData(1, y, 1, 1).data[1]);
    return beside - band;
}"""


@pytest.fixture
async def page():
    """No script may fail, and nothing may be asked of another host."""
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-gpu", "--disable-quic"]
        )
        opened, errors, hosts = (
            await browser.new_page(has_touch=True, ignore_https_errors=True),
            [],
            set(),
        )
        opened.on("pageerror", lambda error: errors.append(error))
        opened.on("request", lambda request: hosts.add(re.search("//([^:/]*)", request.url)[1]))
        yield opened
        await browser.close()
    assert not errors
    assert len(hosts) == 1


async def sign_in(page, name):
    await page.get_by_label("Name", exact=True).last.fill(name)
    await page.get_by_label("Password").fill(PASSWORD)
    await page.keyboard.press("Enter")


async def on_screen(page, x, y):
    """Give the place of a pixel of a picture that fits its viewer."""
    box = await page.locator("canvas").bounding_box()
    scale = min(box["width"] / 320, box["height"] / 256)
    middle = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    return middle[0] + scale * (x - 160), middle[1] + scale * (y - 128)


async def drag(page, start, end):
    await page.mouse.move(*await on_screen(page, *start))
    await page.mouse.down()
    await page.mouse.move(*await on_screen(page, *end), steps=3)
    await page.mouse.up()


async def test_video_decodes_and_verdicts_look_different(station, page):
    await page.add_init_script(KEEP_PEERS)
    await page.goto(station.address)
    words = {"accept": "Accept", "fault": "Could not inspect", "reject": "Bad part"}
    shapes = set()
    for verdict, word in words.items():
        await station.send(verdict, verdict)
        await expect(page.locator(f".verdict.{verdict} h2")).to_have_text(word)
        shapes.add(await page.locator(".verdict path").get_attribute("d"))
    assert len(shapes) == 3
    await expect(page.locator(".screen .hint")).to_have_text("Video")
    before = await page.evaluate(DECODED)
    await asyncio.sleep(2)
    assert await page.evaluate(DECODED) > before > 0
    assert await page.locator("video").evaluate("(video) => video.videoWidth") == 1024
    assert await page.locator("video").evaluate(CONTRAST) > 200

    for number in range(3):
        await station.send(f"R{number}", "reject")
    await expect(page.locator("#banners")).to_contain_text("Alarm: 5 parts in a row")


async def test_stills_stand_in_where_video_cannot_connect(station, page):
    await page.add_init_script("RTCPeerConnection.prototype.setRemoteDescription = async () => {}")
    await page.goto(station.address)
    await station.send("P1", "review")
    await expect(page.locator(".screen img")).to_be_visible()
    await expect(page.locator(".screen .hint")).to_have_text("Still frames")
    assert await page.locator(".screen img").evaluate("(still) => still.naturalWidth") == 1024


async def test_page_never_goes_on_showing_an_old_accept(station, page):
    await page.goto(station.address)
    await station.send("P1", "accept")
    accept = page.locator(".verdict.accept")
    for stop, resume in ((signal.SIGSTOP, signal.SIGCONT), (signal.SIGKILL, None)):
        await expect(accept).to_be_visible()
        os.kill(victim := web_process().pid, stop)
        await expect(page.locator(".verdict h2")).to_have_text("No connection")
        assert not await page.locator(".accept, .screen img:visible").count()
        if resume:
            os.kill(victim, resume)
    await expect(accept).to_be_visible()

    # The line's event loop hangs, while the web process and its socket live.
    await page.evaluate("""() => new MutationObserver(() => {
        window.wasLost ||= Boolean(document.querySelector(".verdict.none"));
    }).observe(document.body, { childList: true, subtree: true })""")
    time.sleep(3)  # noqa: ASYNC251
    assert await page.evaluate("wasLost")


async def test_held_parts_are_reviewed_by_keyboard_and_by_touch(station, page):
    first, second = await station.send("P1", "review"), await station.send("P2", "review")
    await page.goto(f"{station.address}/#review")
    await expect(page.locator(".reason")).to_contain_text("pores (4.2)")
    await page.keyboard.press("m")
    await drag(page, (100, 100), (200, 100))
    await expect(page.locator(".stage .hint")).to_contain_text(
        re.compile(r"Ruler (9\.9|10\.0)\d mm")
    )
    await expect(page.locator(".stage .hint")).to_contain_text(re.compile(r"(29|30)\d{3} counts"))
    await page.keyboard.press("b")
    await drag(page, (40, 90), (70, 110))
    await page.keyboard.press("n")
    # Around the pore, the window narrows from 15,000 counts to its own few hundred.
    await expect(page.locator("output").last).to_have_text(re.compile(r"^\d{3}$"))
    await page.keyboard.press("c")
    await page.keyboard.press("r")
    await page.get_by_label("Comment").fill("a real pore")
    await page.keyboard.press("Enter")
    await sign_in(page, "inspector")

    await expect(page.locator(".part-page h2")).to_have_text("P2")
    for name in ("Dismiss", "Accept", "Record decision"):
        await page.get_by_role("button", name=name).tap()
    await expect(page.locator("main")).to_contain_text("No part awaits review")
    assert station.sql("SELECT inspection_id, author, disposition, comment FROM decisions") == [
        (first, "inspector", "reject", "a real pore"),
        (second, "inspector", "accept", ""),
    ]
    confirmed, drawn = (await station.get(f"/api/parts/{first}"))["decisions"][0]["marks"]
    assert confirmed == {"status": "confirmed", "number": 1, "class": "porosity"}
    assert drawn["box"] == pytest.approx([40, 90, 70, 110], abs=1)


@pytest.mark.parametrize("text", ["<img src=x onerror=alert(1)>", "../../x"])
async def test_ids_comments_and_file_names_stay_text(station, page, text):
    dialogs = []
    page.on("dialog", lambda dialog: dialogs.append(dialog))
    held = await station.send(text, "review")
    await page.goto(station.address)
    await expect(page.locator(".verdict .part")).to_contain_text(text)
    await page.get_by_role("link", name="Review").click()
    await expect(page.locator(".part-page h2")).to_have_text(text)
    await station.decide(held, "reject", comment=text)
    await station.send("another", "accept")
    await page.get_by_role("link", name="History").click()
    await page.get_by_label("Serial").fill(text)
    await page.keyboard.press("Enter")
    await expect(page.locator("main")).to_contain_text("1 found")
    await page.get_by_role("link", name=text).click()
    await expect(page.locator(".decision")).to_contain_text(text)

    await page.get_by_role("link", name="Set-up").click()
    image = cv2.imencode(".png", PICTURES["reject"])[1].tobytes()
    await page.set_input_files(
        "[type=file]", {"name": text, "mimeType": "image/png", "buffer": image}
    )
    await sign_in(page, "inspector")
    await expect(page.locator(".trial h2")).to_have_text(["Reject", text])
    assert not dialogs
    assert not await page.locator("img[onerror]").count()
    assert {path.name for path in station.folder.iterdir()} == {"data", "recipe.toml"}


async def test_a_zone_is_drawn_and_saved(station, page):
    await station.send("P1", "accept")
    await page.goto(f"{station.address}/#setup")
    await page.get_by_role("button", name="Draw zone").click()
    for corner in ((30, 80), (290, 80), (160, 170), (30, 80)):
        await page.touchscreen.tap(*await on_screen(page, *corner))
    await drag(page, (160, 170), (200, 180))
    await page.locator(".card input").fill("root")
    await page.get_by_role("button", name="Save draft").click()
    await sign_in(page, "engineer")
    await expect(page.locator("main")).to_contain_text("Saved as")
    [draft] = await eventually(lambda: list(station.folder.glob("*draft*.toml")))
    assert Recipe.load(draft).views["main"].zones["root"].polygon == (
        (30, 80),
        (290, 80),
        (200, 180),
    )


async def test_on_the_network_nothing_shows_before_a_login(tmp_path, page):
    web = write_certificate(tmp_path) | {"host": "0.0.0.0"}
    tls = ssl.create_default_context(cafile=tmp_path / "cell.crt")
    async with running_station(tmp_path, tls=tls, web=web) as station:
        await station.send("P1", "accept")
        await station.get("/healthz", 401)
        await page.goto(station.address.replace("127.0.0.1", "192.0.2.1"))
        await expect(page.locator("#sign-in")).to_be_visible()
        assert "P1" not in await page.content()
        await sign_in(page, "viewer")
        await expect(page.locator(".verdict.accept")).to_contain_text("P1")
        await expect(page.locator(".screen .hint")).to_have_text("Video")
        await page.get_by_role("button", name="Sign out").click()
        await expect(page.locator("#sign-in")).to_be_visible()
        assert not await page.locator(".verdict.accept").count()
