"""Runs the scenarios of the MCP conformance suite that apply to Cairn, against an installation of its own.

    python -m benchmarks.mcp_conformance

It fetches Node from conda-forge and the suite from npm. The other scenarios call the suite's own sample tools,
resources and prompts, or need what Cairn does not offer: logging, completion, prompts, subscriptions, event streams.
"""

import http.client
import os
import subprocess
import sys
import tempfile
import threading
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from config.local import programs
from tests.installation import Installation

SUITE = "@modelcontextprotocol/conformance@0.1.16"
SCENARIOS = (
    "server-initialize",
    "ping",
    "tools-list",
    "tools-call-error",
    "resources-list",
    "dns-rebinding-protection",
)
ADDRESSES = ("/mcp", "/mcp/engram", "/mcp/ztlctl", "/mcp/contextlattice")


@contextmanager
def adding_key(port, key):
    """The suite cannot send a key, so it goes through this proxy, which changes nothing else."""

    class Forward(BaseHTTPRequestHandler):
        def forward(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=30)) as cairn:
                cairn.request(self.command, self.path, body, {**self.headers, "Authorization": f"Bearer {key}"})
                reply = cairn.getresponse()
                self.send_response_only(reply.status)
                for name, value in reply.getheaders():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(reply.read())

        do_GET = do_POST = do_DELETE = forward

    with ThreadingHTTPServer(("127.0.0.1", 0), Forward) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        yield f"http://localhost:{proxy.server_port}"
        proxy.shutdown()


def install_suite(folder):
    """Returns a function that runs one scenario."""
    node = programs.install("node-22", "Node.js", ["nodejs=22"])
    env = os.environ | {"PATH": f"{node}{os.pathsep}{os.environ['PATH']}"}
    subprocess.run([node / "npm", "install", "--silent", "--prefix", folder, SUITE], env=env, check=True)

    def run(url, scenario):
        command = [folder / "node_modules/.bin/conformance", "server", "--url", url, "--scenario", scenario]
        return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, timeout=120)

    return run


def main():
    failed = 0
    with tempfile.TemporaryDirectory(prefix="cairn-conformance-") as folder:
        run = install_suite(Path(folder, "suite"))
        with Installation(Path(folder)) as cairn, adding_key(cairn.port, cairn.organization("acme").key) as url:
            cases = [("/mcp", scenario) for scenario in SCENARIOS] + [(path, "tools-list") for path in ADDRESSES[1:]]
            for path, scenario in cases:
                result = run(url + path, scenario)
                summary = next((line for line in result.stdout.splitlines() if line.startswith("Passed")), "")
                print(f"{path:<21}{scenario:<30}{summary}", flush=True)
                if result.returncode != 0:
                    failed += 1
                    print(result.stdout, result.stderr)
    print(f"{len(cases) - failed} of {len(cases)} passed.")
    return failed > 0


if __name__ == "__main__":
    sys.exit(main())
