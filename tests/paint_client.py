"""Asking the paint server as its page does."""

import http.client
import json
import time
from urllib.parse import urlsplit

from scenes import BLUE, GREEN, RED, stripes

WHOLE = [0, 0, 120, 60, 120, 60]
IMAGE = stripes([RED, GREEN, BLUE], 40, 60, noise=6)


class Client:
    def __init__(self, address):
        self.address = urlsplit(address)

    def ask(self, path, body=None, headers=None):
        connection = http.client.HTTPConnection(self.address.netloc)
        path = path if path.startswith("/") else self.address.path + path
        data, method = (None, "GET") if body is None else (json.dumps(body), "POST")
        connection.request(method, path, data, {"Content-Type": "application/json", **(headers or {})})
        response = connection.getresponse()
        return response.status, response.read()

    def json(self, path, body=None):
        status, data = self.ask(path, body)
        assert status == 200, data
        return json.loads(data.partition(b"\n")[0])

    def stroke(self, label, x, place=0, width=5):
        body = {"window": WHOLE, "label": label, "width": width, "points": [x, 10, x, 50]}
        return self.json(f"images/{place}/stroke", body)

    def undo(self, answer):
        return self.json("images/0/undo", {"window": WHOLE, "change": answer["change"]})

    def when(self, holds):
        for _ in range(2000):
            if holds(state := self.json("state")):
                return state
            time.sleep(0.05)
        raise AssertionError(state)

    def resumed(self):
        return self.when(lambda state: state["isResumed"])

    def run(self):
        self.json("run", {})
        state = self.when(lambda state: not state["run"]["isRunning"])
        assert state["run"]["error"] is None
        return state
