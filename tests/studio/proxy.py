"""A proxy in front of the test server, which lets a test tamper with chosen requests."""

import json
import re
import threading
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import requests

_HOP_HEADERS = {"host", "connection", "content-length", "transfer-encoding", "content-encoding"}


@dataclass
class Reply:
    status: int
    body: bytes = b"<html>gateway</html>"
    headers: tuple = ()

    @classmethod
    def of(cls, value, status=200):
        return cls(status, json.dumps(value).encode())


@dataclass
class Exchange:
    target: str
    method: str
    path: str
    headers: dict
    body: bytes

    def forward(self):
        reply = requests.request(
            self.method, self.target + self.path, headers=self.headers, data=self.body, allow_redirects=False
        )
        return Reply(reply.status_code, reply.content, tuple(_passed_on(reply.headers).items()))


def _passed_on(headers):
    return {name: value for name, value in headers.items() if name.lower() not in _HOP_HEADERS}


class Proxy(BaseHTTPRequestHandler):
    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        exchange = Exchange(self.server.target, self.command, self.path, _passed_on(self.headers), body)
        if reply := self.server.handler_for(f"{self.command} {self.path}")(exchange):
            with suppress(OSError):  # the client may have given up
                self.send_response(reply.status)
                for name, value in (*reply.headers, ("Content-Length", len(reply.body))):
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(reply.body)

    do_GET = do_POST = do_PATCH = do_DELETE = relay

    def log_message(self, *_):
        pass


class ProxyServer(ThreadingHTTPServer):
    def __init__(self, target, otherwise):
        super().__init__(("127.0.0.1", 0), Proxy)
        self.target, self.url = target, f"http://127.0.0.1:{self.server_port}"
        self._otherwise = otherwise
        self.seen, self.tampered = [], 0
        self._rules, self._lock = [], threading.Lock()

    def on(self, pattern, handler, times=1):
        """`handler` takes the Exchange and returns a Reply, or None to drop the connection."""
        self._rules += [(pattern, handler)] * times

    def handler_for(self, request):
        with self._lock:
            self.seen.append(request)
            for rule in self._rules:
                if re.search(rule[0], request):
                    self._rules.remove(rule)
                    self.tampered += 1
                    return rule[1]
        return self._otherwise

    @property
    def writes(self):
        return [request for request in self.seen if not request.startswith("GET")]


@contextmanager
def proxy_to(target, otherwise=Exchange.forward):
    with ProxyServer(target, otherwise) as proxy:
        threading.Thread(target=proxy.serve_forever, args=(0.02,), daemon=True).start()
        yield proxy
        proxy.shutdown()
