"""Proxies and certificates. Every server and proxy here is a stand-in on loopback."""

import contextlib
import os
import select
import shutil
import socket
import socketserver
import ssl
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from agent_discussion import drivers
from agent_discussion.drivers import network
from agent_discussion.drivers.base import Setup
from agent_discussion.errors import InputError, SeatError

from .makers.seats import ask_once
from .makers.standin import StandIn


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith("_proxy") or name.startswith("SSL_CERT_"):
            monkeypatch.delenv(name)
    network._trusted_certificates.cache_clear()
    yield
    network._trusted_certificates.cache_clear()


@pytest.fixture
def server():
    with StandIn() as server:
        yield server


@pytest.fixture
def ask(monkeypatch):
    def ask(url):
        monkeypatch.setenv("OPENAI_BASE_URL", f"{url}/v1")
        return ask_once(drivers.load("openai")(Setup("openai", "some-model", Path()))).text

    return ask


class Proxy(socketserver.ThreadingTCPServer):
    """Speaks SOCKS 5 or plain HTTP, and whatever host is asked for, leads to `server`."""

    daemon_threads = True

    def __init__(self, server):
        super().__init__(("127.0.0.1", 0), None)
        self.target, self.asked_for = server.server_address, []
        self.address = f"127.0.0.1:{self.server_address[1]}"

    def finish_request(self, client, _):
        first = client.recv(65536)
        if first.startswith(b"\5"):
            client.sendall(b"\5\0")
            self.asked_for.append(client.recv(512)[5:-2].decode(errors="replace"))
            client.sendall(b"\5\0\0\1" + bytes(6))
            first = b""
        else:
            self.asked_for.append(first.split()[1].decode())
        with socket.create_connection(self.target) as target, contextlib.suppress(ConnectionError):
            target.sendall(first)
            while True:
                source = select.select([client, target], [], [])[0][0]
                data = source.recv(65536)
                if not data:
                    return
                (target if source is client else client).sendall(data)


@pytest.fixture
def proxy(server):
    with Proxy(server) as proxy:
        threading.Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
        yield proxy
        proxy.shutdown()


@pytest.mark.parametrize(
    ("variable", "scheme"), [("ALL_PROXY", "socks5"), ("all_proxy", "socks5h"), ("HTTP_PROXY", "http")]
)
def test_another_machine_is_reached_through_the_users_proxy(ask, proxy, monkeypatch, variable, scheme):
    monkeypatch.setenv(variable, f"{scheme}://{proxy.address}")
    assert ask("http://models.test") == "Hello."
    assert "models.test" in proxy.asked_for[0]


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
@pytest.mark.parametrize(("variable", "scheme"), [("ALL_PROXY", "socks5"), ("HTTP_PROXY", "http")])
def test_what_is_meant_for_this_machine_never_reaches_a_proxy(ask, server, proxy, monkeypatch, host, variable, scheme):
    monkeypatch.setenv(variable, f"{scheme}://{proxy.address}")
    monkeypatch.setenv("OLLAMA_HOST", f"{host}:{server.server_port}")
    assert ask(f"http://{host}:{server.server_port}") == "Hello."
    drivers.load("ollama").probe()
    assert proxy.asked_for == []


def test_this_machine_has_several_names():
    ours = ["127.0.0.2", "::1", "::ffff:127.0.0.1", "0.0.0.0", "LOCALHOST.", "llm.localhost"]
    others = ["192.0.2.1", "localhost.test", "127.0.0.1.test", "notlocalhost"]
    assert [host for host in ours + others if network.is_this_machine(host)] == ours


def test_doctor_finds_an_ollama_through_a_socks_proxy(server, proxy, monkeypatch):
    monkeypatch.setattr(server.RequestHandlerClass, "do_GET", lambda handler: handler._send(200, {"version": "1.2"}))
    monkeypatch.setenv("ALL_PROXY", f"socks5://{proxy.address}")
    monkeypatch.setenv("OLLAMA_HOST", "models.test")
    assert drivers.load("ollama").probe().version == "1.2"


@pytest.mark.parametrize("address", ["socks://user:hunter2@127.0.0.1:1", "http://user:hunter2@127.0.0.1:port"])
def test_an_unusable_proxy_setting_is_named_without_its_password(ask, server, monkeypatch, address):
    monkeypatch.setenv("ALL_PROXY", address)
    assert ask(server.url) == "Hello."
    with pytest.raises(InputError, match=r"ALL_PROXY.*socks5://") as failure:
        ask("http://models.test")
    assert "hunter2" not in str(failure.value)
    probe = drivers.load("openai").probe()
    assert not probe.usable and "ALL_PROXY" in probe.fix


def test_a_proxy_that_does_not_speak_socks_is_a_failure_that_names_it(ask, proxy, monkeypatch):
    proxy.finish_request = lambda client, _: client.recv(512) and client.sendall(b"HTTP/1.1 400 Bad Request\r\n\r\n")
    monkeypatch.setenv("ALL_PROXY", f"socks5://{proxy.address}")
    with pytest.raises(SeatError, match="ALL_PROXY"):
        ask("http://models.test")


@pytest.fixture
def company(tmp_path):
    """The address of a server whose certificate no public authority signed, and that certificate."""
    if not shutil.which("openssl"):
        pytest.skip("openssl is not installed")
    certificate, key = tmp_path / "company.pem", tmp_path / "key.pem"
    command = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=company -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*command.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    context, server = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), StandIn()
    context.load_cert_chain(certificate, key)
    server.socket = context.wrap_socket(server.socket, server_side=True)
    with server:
        yield server.url.replace("http:", "https:"), str(certificate)


def test_an_unknown_certificate_stops_at_once_with_the_fix(ask, company):
    with pytest.raises(SeatError, match="system's store") as failure:
        ask(company[0])
    assert not failure.value.passing


def test_a_certificate_in_ssl_cert_file_is_trusted(ask, company, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", company[1])
    assert ask(company[0]) == "Hello."


@pytest.mark.skipif(not Path("/proc").exists(), reason="only Linux keeps its store in a file")
def test_a_certificate_in_the_systems_store_is_trusted(ask, company, monkeypatch):
    store = ssl.get_default_verify_paths()._replace(openssl_cafile=company[1])
    monkeypatch.setattr(ssl, "get_default_verify_paths", lambda: store)
    assert ask(company[0]) == "Hello."


def test_a_missing_certificate_file_is_named(ask, server, monkeypatch, tmp_path):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "gone.pem"))
    with pytest.raises(InputError, match="SSL_CERT_FILE"):
        ask(server.url.replace("http:", "https:"))
    assert ask(server.url) == "Hello."


@pytest.mark.parametrize("is_local", [False, True])
def test_a_models_download_follows_the_same_rules(server, proxy, tmp_path, is_local):
    pytest.importorskip("huggingface_hub")
    variables = {"ALL_PROXY": f"socks5://{proxy.address}", "XDG_CACHE_HOME": str(tmp_path), "HF_HOME": str(tmp_path)}
    variables["HF_ENDPOINT"] = server.url if is_local else "http://hub.test"
    program = "from agent_discussion.drivers.by_name.local.weights import prepare; prepare('some/model', print, print)"
    result = subprocess.run([sys.executable, "-c", program], env=os.environ | variables, capture_output=True, text=True)
    assert "Hugging Face has no model some/model" in result.stderr
    assert set(proxy.asked_for) == (set() if is_local else {"hub.test"})
