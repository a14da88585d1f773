"""What a first download asks of the hub. tests/browser/test_whole_job.py watches a run with the models."""

import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

COMMIT = "0" * 40
DOWNLOAD = f"""
from tracejury.scorers.local.checkpoint import Source, download
print((download(Source("a/b", "{COMMIT}", ("file",))) / "file").read_text())
"""


def test_a_download_asks_for_the_files_and_reports_no_usage(tmp_path):
    asked = set()

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            asked.add((self.path, "agent/" in self.headers["User-Agent"]))
            self.send_response(200)
            for name, value in {"ETag": "e", "X-Repo-Commit": COMMIT, "Content-Length": "2"}.items():
                self.send_header(name, value)
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(b"{}")

    with HTTPServer(("127.0.0.1", 0), Hub) as hub:
        threading.Thread(target=hub.serve_forever, args=(0.02,), daemon=True).start()
        env = {name: value for name, value in os.environ.items() if not name.startswith("HF_")}
        env |= {"HF_HOME": str(tmp_path), "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}"}
        printed = subprocess.check_output([sys.executable, "-c", DOWNLOAD], env=env, text=True)
        hub.shutdown()
    assert (printed, asked) == ("{}\n", {(f"/a/b/resolve/{COMMIT}/file", False)})
