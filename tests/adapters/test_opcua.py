"""What OPC UA adds to the contract: certificates, logins, and a strict server's ways."""

import logging
import socket
from contextlib import closing

import pytest
from asyncua import Server, ua
from asyncua.common.callback import CallbackType
from asyncua.server.user_managers import CertificateUserManager
from pydantic import ValidationError

from adapters.plc.credentials import make_certificate
from adapters.plc.settings import OpcUaSettings
from adapters.plc.signals import WORDS, FromPlc, ToPlc
from adapters.plc.transport import LinkError
from adapters.sim.rig import free_port
from detector.errors import InputError
from flawgate.app.assembly.links import open_link
from tests.adapters.plcs import ForeignPlc, connected

PASSWORD = "correct hörse"
SECURE = {"security": "Basic256Sha256", "server_certificate": "plc.der"}
SECURE |= {"certificate": "cell.der", "private_key": "cell.pem"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("certificates")
    for name in ("plc", "cell", "stranger"):
        make_certificate(folder / f"{name}.der", folder / f"{name}.pem", name)
    (folder / "password.txt").write_bytes(f"{PASSWORD}\r\n".encode("utf-8-sig"))
    return folder


@pytest.fixture(scope="module")
def server(folder):
    files = (folder / name for name in ("plc.der", "plc.pem", "cell.der"))
    arguments = *files, PASSWORD, f"urn:{socket.gethostname()}:plc"
    with closing(ForeignPlc("opcua", arguments=arguments)) as server:
        yield server


@pytest.mark.parametrize(
    "keys",
    [
        {"password": PASSWORD},
        {"password_file": "password.txt", "security": "Aes128Sha256RsaOaep"},
        {"password": PASSWORD, "security": "Aes256Sha256RsaPss"},
    ],
)
async def test_user_logs_in_and_the_password_reaches_no_log(server, folder, keys, caplog):
    caplog.set_level(logging.DEBUG)
    settings = server.settings(**SECURE | {"user": "cell"} | keys)
    async with connected(settings, folder) as link:
        await link.write(ToPlc(1))
        assert await link.read(FromPlc) == FromPlc()
    assert "correct" not in f"{caplog.text} {settings!r} {settings.model_dump_json()}"


@pytest.mark.parametrize(
    "keys",
    [
        {"password": "wrong horse"},
        {"server_certificate": "stranger.der"},
        {"certificate": "stranger.der", "private_key": "stranger.pem"},
    ],
)
async def test_wrong_password_server_or_client_gets_no_link(server, folder, keys):
    settings = server.settings(**SECURE | {"user": "cell", "password": PASSWORD} | keys)
    with pytest.raises(LinkError, match="each trusts the other") as refusal:
        async with connected(settings, folder):
            pass
    assert "horse" not in str(refusal.value)


async def test_read_only_block_is_refused_without_a_write(server, folder):
    settings = server.settings(**SECURE, user="cell", password=PASSWORD, write_to="ns=1;s=Locked")
    with pytest.raises(LinkError, match="Locked is read-only"):
        async with connected(settings, folder):
            pass


async def test_certificate_login_and_a_write_with_no_timestamp(folder):
    """Against asyncua's own server, since open62541's Python build shows neither."""
    users, port, written = CertificateUserManager(), free_port(), []
    await users.add_user(folder / "cell.der", "cell")
    own = Server(user_manager=users)
    await own.init()
    await own.load_certificate(folder / "plc.der")
    await own.load_private_key(folder / "plc.pem")
    own.set_endpoint(f"opc.tcp://127.0.0.1:{port}")
    own.set_security_policy([ua.SecurityPolicyType.Basic256Sha256_SignAndEncrypt])
    own.set_identity_tokens([ua.X509IdentityToken])
    block = ua.Variant([0] * WORDS, ua.VariantType.Int16)
    node = ua.NodeId("FromFlawgate", 2), ua.QualifiedName("B", 2)
    await (await own.nodes.objects.add_variable_with_id(*node, block)).set_writable()
    keys = SECURE | {"type": "opcua", "host": "127.0.0.1", "port": port, "timeout_ms": 3000}
    async with own:
        async with connected(OpcUaSettings(**keys, log_in_by_certificate=True), folder) as link:
            own.subscribe_server_callback(
                CallbackType.PreWrite,
                lambda event, _: written.extend(event.request_params.NodesToWrite),
            )
            await link.write(ToPlc(0xFFFF))
        with pytest.raises(LinkError):
            async with connected(OpcUaSettings(**keys), folder):
                pass
    [value] = [one.Value for one in written if one.NodeId.NamespaceIndex == 2]
    assert (value.Value.VariantType, value.Value.Value[0]) == (ua.VariantType.Int16, -1)
    assert (value.SourceTimestamp, value.ServerTimestamp) == (None, None)


def test_own_certificate_is_made_once_with_a_private_key(folder, tmp_path):
    settings = OpcUaSettings(type="opcua", host="plc", server_certificate=folder / "plc.der")
    open_link(settings, tmp_path)
    made = (tmp_path / settings.certificate).read_bytes()
    open_link(settings, tmp_path)
    assert (tmp_path / settings.certificate).read_bytes() == made
    assert (tmp_path / settings.private_key).stat().st_mode & 0o077 == 0


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"server_certificate": "absent.der"}, r"absent\.der: No such file"),
        ({"server_certificate": "plc.pem"}, r"plc\.pem: is not a certificate"),
        ({"private_key": "password.txt"}, r"password\.txt: is not a PEM key"),
        ({"private_key": "stranger.pem"}, r"stranger\.pem: is not the key of .*cell\.der"),
    ],
)
def test_wrong_file_stops_the_start(folder, keys, message):
    with pytest.raises(InputError, match=message):
        open_link(OpcUaSettings(type="opcua", host="plc", **SECURE | keys), folder)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({}, "name the PLC's certificate"),
        ({"security": "none", "user": "cell", "password": PASSWORD}, "could pose as the PLC"),
        (SECURE | {"user": "cell"}, "user goes with"),
    ],
)
def test_link_is_never_open_by_oversight(keys, message):
    with pytest.raises(ValidationError, match=message):
        OpcUaSettings(type="opcua", host="plc", **keys)
