"""Listening, and the worker processes."""

import os
import secrets
import signal
import socket
from collections.abc import Callable
from contextlib import closing, suppress
from functools import partial
from ipaddress import ip_address
from multiprocessing import parent_process
from threading import Thread

import uvicorn
from fastapi import FastAPI
from uvicorn.supervisors import Multiprocess

from shadowcat.design import Design
from shadowcat.errors import InputError
from shadowcat.service.address import Address
from shadowcat.service.app import check_servable, create_app
from shadowcat.service.database import Database
from shadowcat.service.store import Store

TOKEN = "SHADOWCAT_TOKEN"


def serve(
    design: Design,
    database: Address,
    host: str,
    port: int,
    workers: int,
    say: Callable[[str], None],
) -> None:
    """Whatever can be refused is refused here, before any worker starts."""
    token = os.environ.get(TOKEN) or secrets.token_urlsafe(32)
    check_servable(design, token)
    with _listen(host, port) as listener:
        with closing(Database(database)) as opened:
            stranded = Store(opened).open_under_others(design)
        if not os.environ.get(TOKEN):
            say(f"Token, until this server stops (set {TOKEN} to choose your own): {token}")
        _announce(design, opened.name, stranded, listener, say)
        config = uvicorn.Config(
            # Workers get this very design, whatever happens to its files later.
            partial(_worker, design, database, token),
            factory=True,
            workers=workers,
            http="h11",  # httptools takes headers of any size
            ws="none",
            log_level="warning",
            access_log=False,
            timeout_worker_healthcheck=120,  # compiling a large design takes a while
        )
        if workers > 1:
            Multiprocess(config, sockets=[listener]).run()
        else:
            with suppress(KeyboardInterrupt):
                uvicorn.Server(config).run(sockets=[listener])


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise InputError(f"cannot listen on {host}, port {port}: {error.strerror}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _announce(
    design: Design,
    database: str,
    stranded: int,
    listener: socket.socket,
    say: Callable[[str], None],
) -> None:
    host, port = listener.getsockname()[:2]
    url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    say(f"Serving design {design.fingerprint[:12]} at {url} (described at /docs)")
    say(f"Tests are stored in {database}")
    if stranded:
        say(f"warning: {stranded} unfinished test(s) began under another design, and cannot go on")
    if not ip_address(host).is_loopback:
        say("warning: other machines can connect, over plain HTTP; put a proxy with TLS in front")


def _worker(design: Design, database: Address, token: str) -> FastAPI:
    if parent := parent_process():

        def follow() -> None:
            """An orphan would hold the port against the server's next start."""
            parent.join()
            signal.raise_signal(signal.SIGTERM)

        Thread(target=follow, daemon=True).start()
    return create_app(design, database, token)
