import re
import ssl
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path

import aiohttp
import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from pydantic import ValidationError
from yarl import URL

from adapters.web.accounts import Account, Accounts
from adapters.web.process import listen
from adapters.web.roles import Role
from adapters.web.routes import entrance, live, monitoring, parts, setup
from adapters.web.settings import WebSettings
from detector.errors import InputError
from tests.web.station import PASSWORD, as_, running_station

ROUTES = [
    (route.method, route.path)
    for module in (entrance, live, monitoring, parts, setup)
    for route in module.routes
]
PUBLIC = "/", "/page/{name}", "/api/session"
LESSER = {
    "/api/parts/{id}/decisions": ["viewer"],
    "/api/setup/trials": ["viewer"],
    "/api/setup/drafts": ["viewer", "inspector"],
}


def filled(path, inspection="x"):
    return re.sub(r"\{.*?\}", "raw", path.replace("{id}", inspection))


def write_certificate(folder):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=cell")
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now, now + timedelta(1))
        .add_extension(
            x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), False
        )
        .sign(key, hashes.SHA256())
    )
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    (folder / "cell.crt").write_bytes(certificate.public_bytes(pem))
    (folder / "cell.key").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain)
    )
    return {"certificate": "cell.crt", "private_key": "cell.key"}


async def test_every_change_needs_a_login_a_role_and_our_own_origin(station):
    held = await station.send("P1", "review")
    changes = [(method, path) for method, path in ROUTES if method != "GET" and path not in PUBLIC]
    assert {path for _, path in changes} == set(LESSER)
    for method, path in changes:
        asked, body = (method, filled(path, held)), {"json": {"disposition": "accept"}}
        await station.ask(*asked, 401, **body)
        for role in LESSER[path]:
            await station.ask(*asked, 403, headers=as_(role), **body)
        for origin in ("http://other.example", "http://127.0.0.1:1", "null"):
            await station.ask(*asked, 403, headers=as_("engineer") | {"Origin": origin}, **body)
        await station.ask(*asked, 403, headers=as_("engineer") | {"Host": "other.example"}, **body)
    assert not station.sql("SELECT * FROM decisions")
    assert not list(station.folder.glob("*draft*"))


async def test_another_site_can_neither_look_nor_sign_in(station):
    foreign = {"Origin": "http://other.example"}
    await station.get("/api/parts", 403, headers={"Host": "other.example"})
    login = {"name": "engineer", "password": PASSWORD}
    await station.ask("POST", "/api/session", 403, json=login, headers=foreign)
    with pytest.raises(aiohttp.WSServerHandshakeError, match="403"):
        await station.client.ws_connect("/api/live", headers=foreign)
    async with station.client.get("/") as page:
        assert "default-src 'self'" in page.headers["Content-Security-Policy"]
    for path in ("/page/..%2Fguard.py", "/page/../guard.py", "/api/parts/..%2F..%2Fx"):
        await station.get(URL(path, encoded=True), 404)


async def test_session_ends_with_its_sign_out_or_its_account(station):
    held, accounts = await station.send("P1", "review"), Accounts(station.folder / "data")
    decide = "POST", f"/api/parts/{held}/decisions"
    for ending in ("sign out", "new password", "removal"):
        accounts.put("Zoë", Account.of(Role.INSPECTOR, PASSWORD))
        await station.ask("POST", "/api/session", json={"name": "Zoe\u0308", "password": PASSWORD})
        cookies = {one.key: one.value for one in station.client.cookie_jar}
        await station.ask(*decide, 201, json={"disposition": "reject"})
        if ending == "sign out":
            await station.ask("DELETE", "/api/session")
        elif ending == "removal":
            accounts.remove("Zoë")
        else:
            accounts.put("Zoë", Account.of(Role.INSPECTOR, "another password"))
        await station.ask(*decide, 401, json={"disposition": "reject"}, cookies=cookies)
    assert station.sql("SELECT DISTINCT author FROM decisions") == [("Zoë",)]


async def test_guessing_passwords_is_cut_short(station):
    for name in ["engineer", "nobody"] * 5:
        await station.ask("POST", "/api/session", 401, json={"name": name, "password": "guess"})
    await station.get("/api/training.zip", 429, headers=as_("engineer"))


async def test_by_any_other_name_everything_needs_a_login(tmp_path):
    web = write_certificate(tmp_path) | {"names": ["Cell-7.plant"]}
    tls = ssl.create_default_context(cafile=tmp_path / "cell.crt")
    async with running_station(tmp_path, tls=tls, web=web) as station:
        named = {"Host": "cell-7.plant"}
        for method, path in ROUTES:
            if path not in PUBLIC:
                await station.ask(method, filled(path), 401, headers=named)
        assert b"Sign in" in await station.get("/", headers=named)
        assert b"flawgate_ready" in await station.get("/metrics", headers=named | as_("viewer"))
        async with station.client.ws_connect("/api/live", headers=named | as_("viewer")) as socket:
            assert "state" in await socket.receive_json()
            Accounts(tmp_path / "data").remove("viewer")
            async for _ in socket:
                pass
            assert socket.closed


def test_an_address_beyond_loopback_needs_tls(tmp_path):
    with pytest.raises(ValidationError, match="needs a certificate"):
        WebSettings(host="0.0.0.0")
    swapped = dict(
        zip(("private_key", "certificate"), write_certificate(tmp_path).values(), strict=True)
    )
    with pytest.raises(InputError, match="must be a certificate and its unencrypted key"):
        WebSettings(**swapped).tls(tmp_path)


def test_a_taken_port_is_an_error_only_if_it_was_asked_for():
    with listen(WebSettings()) as first, listen(WebSettings()) as second:
        assert first.getsockname() != second.getsockname()
        with pytest.raises(InputError, match="choose another"):
            listen(WebSettings(port=second.getsockname()[1]))


def test_every_route_is_documented():
    manual = (Path(__file__).parents[2] / "docs/api.md").read_text()
    plain = {(method, re.sub(r"\{form.*", "raw", path)) for method, path in ROUTES}
    assert {path for method, path in plain if f"`{method} {path}`" not in manual} == set(PUBLIC[:2])
