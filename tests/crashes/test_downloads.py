"""What the client saves of a crash is whole, and its report is safe to print."""
import io
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from harness import DaemonTest


class Downloads(DaemonTest):
    def test_a_reply_that_was_replaced_or_cut_is_not_saved(self):
        crash = self.daemon.compile("define void @f() {\n  ret void\n}\n", passes="trigger-crash-module")["crash"]
        daemon, folder, spoilers = self.daemon, self.scratch(), []

        class Proxy(BaseHTTPRequestHandler):
            def do_GET(self):
                body = daemon.request(self.path).body
                body = spoilers[-1](body) if self.path.endswith(("/input", "/bundle")) else body
                self.send_response_only(200)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

        proxy = self.enterContext(ThreadingHTTPServer(("127.0.0.1", 0), Proxy))
        threading.Thread(target=proxy.serve_forever, args=[0.01]).start()
        self.addCleanup(proxy.shutdown)
        for spoil, status in (lambda _: b"<h1>Log in</h1>", 4), (lambda _: b"", 4), (lambda b: b[:-5], 4), (bytes, 0):
            spoilers.append(spoil)
            for flag in "--input", "--bundle":
                done = daemon.client("crashes", crash["id"], flag, folder / flag,
                                     IRMILL_SERVER=f"127.0.0.1:{proxy.server_port}")
                self.assertEqual((done.returncode, (folder / flag).exists()), (status, not status), done.stderr)

    def test_the_report_shows_control_characters(self):
        module = '; \x1b[2J\x07 \u009b \u202e\r\ndefine void @"f\\1B"() {\r\n  ret void\r\n}\r\n'
        crash = self.daemon.compile(module, passes="trigger-crash-function", origin="cc \x1b]0;x\x07")["crash"]
        with tarfile.open(fileobj=io.BytesIO(self.daemon.request(f"{crash['url']}/bundle").body)) as bundle:
            report = next(bundle.extractfile(file).read() for file in bundle if file.name.endswith(".md")).decode()
        self.assertNotRegex(report, "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202e]")
        self.assertIn("cc <U+001B>]0;x<U+0007>", report)
