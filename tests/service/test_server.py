import os
import re
import socket
import subprocess
import sys
from contextlib import suppress

from tests.service.serving import Client, Command, wait_until
from tests.support import ROOT


def test_by_default_it_makes_a_token_and_the_example_client_takes_a_test(design_file):
    with Command(design_file, token="") as server, Client(server.url) as stranger:
        token = re.search(r"Token.*: (\S{40,})", server.said)[1]
        client = [sys.executable, ROOT / "examples" / "client.py", server.url]
        environment = os.environ | {"SHADOWCAT_TOKEN": token, "no_proxy": "127.0.0.1"}
        said = subprocess.check_output(client, env=environment, text=True, timeout=120)
        assert "'length': 8" in said
        assert stranger.get("/exposure").status_code == 401
        assert design_file.with_suffix(".db").exists()
        assert _status_of_endless_header(server.port) in (b"400", b"")
        assert "Traceback" not in server.said


def _status_of_endless_header(port):
    with socket.create_connection(("127.0.0.1", port), 30) as connection, suppress(ConnectionError):
        connection.sendall(b"GET /health HTTP/1.1\r\nHost: x\r\nX: " + b"x" * 200_000)
        return connection.recv(12)[9:]
    return b""


def test_workers_do_not_outlive_a_killed_parent(design_file):
    with Command(design_file, "--workers", 2) as server, Client(server.url) as client:
        client.start("A")
        server.process.kill()
        wait_until(server.port_is_free)
        assert "Token" not in server.said


def test_an_infeasible_design_is_refused_before_anything_is_stored(run, design_file, tmp_path):
    with (tmp_path / "rules.csv").open("a") as rules:
        rules.write('C5,Number,Item,"AREA == ""c""",6,6,\n')
    assert "C5" in run("serve", design_file, "--port", 0, status=1)
    assert not design_file.with_suffix(".db").exists()


def test_a_port_in_use_and_an_unsendable_token_are_refused(run, design_file, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"port {port}" in run("serve", design_file, "--port", port, status=2)
    monkeypatch.setenv("SHADOWCAT_TOKEN", "two words")
    assert "two words" not in run("serve", design_file, "--port", 0, status=2)


def test_without_the_extra_it_says_how_to_install_it(run, design_file, monkeypatch):
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    for name in [name for name in sys.modules if name.startswith("shadowcat.service")]:
        monkeypatch.delitem(sys.modules, name)
    assert 'pip install ".[service]"' in run("serve", design_file, status=2)
