"""Our side of each timing, in milliseconds."""

import os
import socket
import subprocess
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from json import dumps, loads
from pathlib import Path
from time import perf_counter, process_time, sleep
from typing import Any

import numpy as np

import shadowcat

COMMAND = [sys.executable, "-m", "shadowcat"]


def cpu_time(work: Callable[[], object]) -> float:
    start = process_time()
    work()
    return 1000 * (process_time() - start)


def simulated_step(design: shadowcat.Design, examinees: int, seed: int) -> float:
    """All of `simulate` for each item given: responses, selection, scoring, audit and tables."""
    shadowcat.simulate(design, 1, seed + 1)
    start = process_time()
    run = shadowcat.simulate(design, examinees, seed)
    elapsed = process_time() - start
    assert run.valid
    return 1000 * elapsed / len(run.steps)


def slowest_steps(design: shadowcat.Design, examinees: int, seed: int) -> float:
    """The mean of the slowest 1% of steps of single sessions."""
    rng, times = np.random.default_rng(seed), []
    for number in range(examinees):
        scores, session = _scores(design, rng), design.start(seed, number=number)
        start = process_time()
        while (item := session.next_item()) is not None:
            session.answer(item, scores[item])
            times.append(process_time() - start)
            start = process_time()
    return 1000 * float(np.sort(times)[int(0.99 * len(times)) :].mean())


def command_time(*arguments: object) -> float:
    """Wall time, with the start of Python."""
    start = perf_counter()
    subprocess.run([*COMMAND, *map(str, arguments)], check=True, capture_output=True)
    return 1000 * (perf_counter() - start)


def http_answers(
    path: Path, examinees: int, seed: int, clients: int = 1, workers: int = 1
) -> tuple[np.ndarray, float]:
    """The wall time of each answer, with its commit to SQLite; and the answers in a second."""
    design, token = shadowcat.load_design(path), os.urandom(16).hex()
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}

    def take_test(number: int) -> list[float]:
        scores, times = _scores(design, np.random.default_rng([seed, number])), []
        with closing(HTTPConnection("127.0.0.1", port, timeout=120)) as connection:

            def post(route: str, body: Any) -> Any:
                connection.request("POST", route, dumps(body).encode(), headers)
                return loads(connection.getresponse().read())

            reply = post("/sessions", {"examinee": f"{token} {number}"})
            while item := reply["next_item"]:
                start, answer = perf_counter(), {"item": item, "score": scores[item]}
                reply = post(f"/sessions/{reply['id']}/answers", answer)
                times.append(1000 * (perf_counter() - start))
        return times

    with _server(path, token, workers) as port, ThreadPoolExecutor(clients) as pool:
        list(pool.map(take_test, range(examinees, examinees + min(clients, 10))))
        start = perf_counter()
        times = np.concatenate(list(pool.map(take_test, range(examinees))))
        return times, len(times) / (perf_counter() - start)


def _scores(design: shadowcat.Design, rng: np.random.Generator) -> dict[str, int]:
    model = design.bank.model
    below = model.probabilities(model.predictors(design.population.sample(rng))).cumsum(axis=0)
    scores = np.minimum((below < rng.random(len(model))).sum(axis=0), model.top_scores)
    return dict(zip(design.bank.ids, scores.tolist(), strict=True))


@contextmanager
def _server(path: Path, token: str, workers: int) -> Iterator[int]:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [*COMMAND, "serve", path, "--port", str(port), "--workers", str(workers)]
    environment = os.environ | {"SHADOWCAT_TOKEN": token}
    with subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL) as server:
        try:
            for _ in range(1200):
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0 or server.poll() is not None:
                        break
                sleep(0.1)
            yield port
        finally:
            server.terminate()
