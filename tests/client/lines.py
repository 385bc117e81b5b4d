"""A network path to the test server that a test can cut."""

import select
import socket
import socketserver
import threading
import time
from contextlib import suppress
from urllib.parse import urlsplit

UP, DOWN, FROZEN, LOSES_REPLIES = "up", "down", "frozen", "loses replies"


class Line(socketserver.ThreadingTCPServer):
    """`state` is UP, DOWN (it hangs up), FROZEN (it holds requests) or LOSES_REPLIES (the server acts unheard)."""

    daemon_threads = True

    def __init__(self, server_url):
        super().__init__(("127.0.0.1", 0), Relay)
        self.far_end = ("127.0.0.1", urlsplit(server_url).port)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.state = UP
        self.held = []
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.state = DOWN
        self.shutdown()
        self.server_close()


class Relay(socketserver.BaseRequestHandler):
    def handle(self):
        with suppress(OSError), socket.create_connection(self.server.far_end) as far:
            while True:
                source = select.select([self.request, far], [], [])[0][0]
                data = source.recv(65536)
                if self.server.state == FROZEN:
                    self.server.held.append(data)
                while (state := self.server.state) == FROZEN:
                    time.sleep(0.02)
                if not data or state == DOWN or (state == LOSES_REPLIES and source is far):
                    return
                (self.request if source is far else far).sendall(data)
