"""An HTTP server on loopback whose answers a test scripts."""

import threading
import time
from collections import defaultdict
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextmanager
def serving(answer):
    """`answer(path, attempt)` gives status, headers and body. Yields the address and each path's request times."""
    requests = defaultdict(list)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests[self.path].append(time.monotonic())
            status, headers, body = answer(self.path, len(requests[self.path]))
            self.send_response(status)
            for name, value in ({"Content-Length": len(body)} | headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", requests
        finally:
            server.shutdown()
