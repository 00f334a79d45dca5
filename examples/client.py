"""Take one test from a running `shadowcat serve`, answering at random.

SHADOWCAT_TOKEN=... python examples/client.py [URL] [EXAMINEE]
"""

import json
import os
import random
import sys
import time
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.request import Request, urlopen

URL = sys.argv[1] if len(sys.argv) > 1 else "http://127.0.0.1:8000"
EXAMINEE = sys.argv[2] if len(sys.argv) > 2 else "E1"
TOKEN = os.environ.get("SHADOWCAT_TOKEN") or sys.exit("set SHADOWCAT_TOKEN to the server's token")
HEADERS = {"Authorization": f"Bearer {TOKEN}", "Content-Type": "application/json"}


def call(path, body=None):
    """Every request is safe to repeat, so send it until the server replies."""
    data = None if body is None else json.dumps(body).encode()
    for _ in range(30):
        try:
            with urlopen(Request(URL + path, data, HEADERS), timeout=30) as reply:
                return json.load(reply)
        except HTTPError as error:
            if error.code < 500:
                sys.exit(f"{error.code}: {error.read().decode()}")
        except (OSError, HTTPException):
            pass
        time.sleep(1)
    sys.exit(f"{URL} does not answer")


session = call("/sessions", {"examinee": EXAMINEE})
while (item := session["next_item"]) is not None:
    score = random.randint(0, 1)  # a platform shows the item here, and scores the response
    print(item, score)
    session = call(f"/sessions/{session['id']}/answers", {"item": item, "score": score})
print(call(f"/sessions/{session['id']}/result")["columns"])
