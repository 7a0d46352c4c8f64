"""/metrics, /healthz and /readyz, on a port of their own that is not published."""

import json
import logging
import threading
from collections.abc import Callable, Mapping
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

Checks = Mapping[str, Callable[[], object]]

log = logging.getLogger(__name__)


def readiness(checks: Checks) -> tuple[int, dict[str, str]]:
    """The HTTP status, and each dependency's state. Causes go to the log, since they name hosts."""
    states = {}
    for name, check in checks.items():
        try:
            check()
            states[name] = "ok"
        except Exception as fault:
            log.warning("%s is not ready: %s", name, fault)
            states[name] = "unavailable"
    return (200 if set(states.values()) == {"ok"} else 503), states


def serve_probes(host: str, port: int, checks: Checks) -> None:
    class Probes(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            status, kind, body = 200 if self.path == "/healthz" else 404, "application/json", b"{}"
            if self.path == "/metrics":
                status, kind, body = 200, CONTENT_TYPE_LATEST, generate_latest()
            elif self.path == "/readyz":
                status, states = readiness(checks)
                body = json.dumps(states).encode()
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: Any) -> None:
            """Probes come every few seconds."""

    threading.Thread(target=ThreadingHTTPServer((host, port), Probes).serve_forever, daemon=True).start()
