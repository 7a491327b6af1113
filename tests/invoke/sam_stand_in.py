"""`sam local invoke` without the container: Lambda's own runtime client, and a Runtime API for it.

The function gets only the variables that SAM would pass. A test holds `resolve` to SAM's own code.
"""

import argparse
import json
import os
import subprocess
import sys
import sysconfig
import threading
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from zipfile import ZipFile


def resolve(arguments, shell):
    """The function's properties, its variables and its event."""
    parser = argparse.ArgumentParser()
    parser.add_argument("words", nargs=3)
    for option in ("--template", "--env-vars", "--event"):
        parser.add_argument(option, type=lambda path: json.loads(Path(path).read_bytes()))
    parser.add_argument("--region")
    given = parser.parse_args(arguments)
    name = given.words[2]
    function = given.template["Resources"][name]["Properties"]
    passed = ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")
    variables = {key: shell[key] for key in passed if shell.get(key)} | {
        "AWS_REGION": given.region,
        "AWS_DEFAULT_REGION": given.region,
        "AWS_LAMBDA_FUNCTION_NAME": name,
    }
    for key, value in function["Environment"]["Variables"].items():
        variables[key] = given.env_vars[name].get(key, shell.get(key, value))
    return function, variables, given.event


def run(function, variables, event, task):
    """One invocation. Returns "response" or "error", and its body."""
    outcome = []

    class RuntimeApi(BaseHTTPRequestHandler):
        def do_GET(self):
            body = json.dumps(event).encode()
            deadline = int(1000 * (time.time() + function["Timeout"]))
            self.send_response(200)
            self.send_header("Lambda-Runtime-Aws-Request-Id", "request-1")
            self.send_header("Lambda-Runtime-Deadline-Ms", str(deadline))
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            outcome.extend((self.path.rpartition("/")[2], body.decode()))
            client.kill()

        def log_message(self, *_):
            pass

    api = HTTPServer(("127.0.0.1", 0), RuntimeApi)
    # What Lambda's image adds. The bundle comes first, and -S keeps the checkout off the path.
    image = {
        "AWS_LAMBDA_RUNTIME_API": f"127.0.0.1:{api.server_port}",
        "PYTHONPATH": os.pathsep.join([str(task), sysconfig.get_path("platlib")]),
    }
    command = [sys.executable, "-S", "-m", "awslambdaric", function["Handler"]]
    with subprocess.Popen(command, cwd=task, env=variables | image, stdout=sys.stderr) as client:
        threading.Thread(target=api.serve_forever, daemon=True).start()
        try:
            client.wait(function["Timeout"])
        finally:
            client.kill()
    return outcome


def unpacked(bundle, folder):
    task = folder / bundle.parent.name
    if not task.exists():
        with ZipFile(bundle) as zipped:
            zipped.extractall(task)
    return task


if __name__ == "__main__":
    folder, other_bundle, *arguments = sys.argv[1:]
    function, variables, event = resolve(arguments, os.environ)
    task = unpacked(Path(other_bundle or function["CodeUri"]), Path(folder))
    kind, body = run(function, variables, event, task)
    record = {"response": json.loads(body), "variables": variables, "shell": dict(os.environ)}
    Path(folder, "last.json").write_text(json.dumps(record))
    sys.exit(0 if kind == "response" else body)
