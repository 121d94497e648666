"""Routes, the two forms of a request, and what a client gets for a bad one."""
import base64
import hashlib
import http.client
import json
import socket
from contextlib import closing

from daemon_tools import new_module, send_compile
from harness import Daemon, DaemonTest, wait_until

JSON = ("-H", "Content-Type: application/json")


class Requests(DaemonTest):
    flags = ("--node", "a", "--max-body-size", "2M", "--max-json-size", "1M", "--client-timeout-ms", "2000",
             "--allow-host", "farm.test", "--allow-origin", "https://tools.test")

    def assert_refused(self, reply, status, code):
        self.assertEqual((reply.status, reply.json["error"]["code"]), (status, code))

    def connect(self):
        host, port = self.daemon.address.split(":")
        return self.enterContext(socket.create_connection((host, int(port)), timeout=30))

    def test_every_form_of_a_request_has_one_key(self):
        for module in new_module(), new_module("x" * 100_000):
            first = self.daemon.compile(module, passes="verify")
            self.assertEqual((first["status"], first["cached"]), ("ok", False))
            digest, encoded = hashlib.sha256(module).hexdigest(), base64.b64encode(module).decode()
            with_bom = b"\xef\xbb\xbf" + json.dumps({"ir": module.decode(), "passes": "verify", "cpu": None}).encode()
            for reply in (
                self.daemon.request("/v1/compile", *JSON, body=with_bom),
                self.daemon.post_json("/v1/compile", {"bitcode": encoded, "passes": "verify"}),
                self.daemon.post_json("/nodes/a/v1/compile", {"input_sha256": digest, "passes": "verify"}),
                self.daemon.upload(b"", input_sha256=digest, passes="verify"),
                self.daemon.upload(module, "-H", "Transfer-Encoding: chunked", passes="verify"),
                self.daemon.request(first["url"]),
            ):
                self.assertEqual(reply.json, {**first, "cached": True})

    def test_bare_output_and_its_headers(self):
        module = new_module()
        reply = self.daemon.upload(module, "-H", "Accept: application/octet-stream", emit="bitcode")
        result = self.daemon.compile(module, emit="bitcode")
        self.assertEqual(base64.b64decode(result["output"]["base64"]), reply.body)
        self.assertEqual(result["output"]["sha256"], hashlib.sha256(reply.body).hexdigest())
        names = "irmill-key", "irmill-cache", "irmill-diagnostics", "content-location"
        self.assertEqual([reply.headers[name] for name in names], [result["key"], "miss", "0", result["url"]])
        self.assertEqual(self.daemon.request(result["url"] + "/output").body, reply.body)
        self.assertEqual(self.daemon.compile(module, emit="none")["output"]["size"], 0)
        failed = self.daemon.upload("nonsense", "-H", "Accept: application/octet-stream")
        self.assertEqual((failed.status, failed.json["status"]), (422, "error"))

    def test_bad_json_requests(self):
        for body, code in (
            (b"", "invalid_json"),
            (b"[]", "invalid_json"),
            (b'{"ir": "\xff"}', "invalid_json"),
            ('{"ir": "\\é"}'.encode(), "invalid_json"),
            (b'{"ir": "", "ir": ""}', "invalid_json"),
            (b"[" * 100_000, "invalid_json"),
            (b'{"ir": "", "llvm_args": [' + b"{}," * 300_000 + b"{}]}", "invalid_json"),
            (b"{}", "missing_input"),
            (b'{"ir": "", "bitcode": ""}', "conflicting_input"),
            (b'{"ir": 1}', "invalid_value"),
            (b'{"bitcode": "*"}', "invalid_value"),
            (b'{"input_sha256": "ab"}', "invalid_value"),
            (b'{"ir": "", "pases": ""}', "unknown_field"),
        ):
            with self.subTest(body[:40]):
                self.assert_refused(self.daemon.request("/v1/compile", *JSON, body=body), 400, code)
        self.assert_refused(self.daemon.post_json("/v1/compile?emit=asm", {"ir": ""}), 400, "unexpected_query")

    def test_bad_raw_requests(self):
        for fields in {"name": "a\0b"}, {"ir": ""}, {"timeout_ms": 600_001}, {"memory_mb": 16_385}:
            self.assert_refused(self.daemon.upload(b"", **fields), 400, "invalid_value")
        self.assert_refused(self.daemon.upload(b"x", input_sha256="0" * 64), 400, "conflicting_input")
        self.assert_refused(self.daemon.upload(b"", input_sha256="0" * 64), 404, "not_cached")
        self.assert_refused(self.daemon.upload(b"x", "-H", "Content-Encoding: gzip"), 415, "unsupported_encoding")
        self.assert_refused(self.daemon.request("/v1/compile", "-F", "ir=x"), 415, "unsupported_encoding")

    def test_paths_and_methods(self):
        for path in "/nothing", "/healthz%00x", "/v1%2Finfo", "/v1/results/", "/nodes/a/v1", "/%ff":
            self.assert_refused(self.daemon.request(path), 404, "not_found")
        self.assert_refused(self.daemon.request("/nodes/b/healthz"), 404, "unknown_node")
        reply = self.daemon.request("/v1/results/" + "0" * 64, "-X", "PUT")
        self.assert_refused(reply, 405, "method_not_allowed")
        self.assertEqual(reply.headers["allow"], "GET, HEAD, DELETE")
        head = self.daemon.request("/healthz", "--head")
        self.assertEqual(int(head.headers["content-length"]), len(self.daemon.request("/healthz").body))

    def test_oversize_body_is_refused_so_that_clients_can_read_why(self):
        body = b";" * 10_000_000
        for options in (), ("-H", "Expect:"), ("-H", "Transfer-Encoding: chunked"):
            self.assert_refused(self.daemon.upload(body, *options), 413, "body_too_large")
        self.assert_refused(self.daemon.upload(body[:1_500_000], *JSON), 413, "body_too_large")
        with closing(send_compile(self.daemon.address, body)) as connection:
            self.assertEqual(connection.getresponse().status, 413)
        self.assertEqual(self.daemon.compile(body[:2 << 20])["status"], "ok")

    def test_other_origins_and_hosts(self):
        for origin in "https://other.test", "null", "http://127.0.0.1:1":
            self.assert_refused(self.daemon.upload(b"", "-H", f"Origin: {origin}"), 403, "forbidden_origin")
        rebound = "-H", "Host: other.test", "-H", "Origin: http://other.test"
        self.assert_refused(self.daemon.request("/healthz", *rebound), 403, "forbidden_host")
        for header in f"Origin: {self.daemon.url}", "Host: localhost:1", "Host: [::1]:1", "Host: FARM.test:80":
            self.assertEqual(self.daemon.request("/healthz", "-H", header).status, 200)
        preflight = self.daemon.request("/v1/compile", "-X", "OPTIONS", "-H", "Origin: https://tools.test")
        self.assertEqual(preflight.status, 204)
        self.assertEqual(preflight.headers["access-control-allow-origin"], "https://tools.test")

    def test_connection_outlives_a_refusal(self):
        with closing(http.client.HTTPConnection(self.daemon.address, timeout=30)) as connection:
            for path, status in ("/nothing", 404), ("/v1/info", 200), ("/healthz", 200):
                connection.request("GET", path)
                reply = connection.getresponse()
                reply.read()
                self.assertEqual((reply.status, reply.will_close), (status, False))

    def test_stalled_clients_are_cut_off(self):
        silent, in_headers, in_body = self.connect(), self.connect(), self.connect()
        in_headers.sendall(b"GET /healthz HTTP/1.1\r\nX-Slow: ")
        in_body.sendall(b"POST /v1/compile HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n;")
        self.assertEqual([client.recv(1) for client in (silent, in_headers, in_body)], [b""] * 3)

    def test_log_line_is_escaped(self):
        self.connect().sendall(b"GET /\x1b[31m\xff HTTP/1.1\r\nHost: localhost\r\n\r\n")
        wait_until(lambda: r" 127.0.0.1 GET /\x1b[31m\xff 404 " in self.daemon.log_text(), "the request is logged")

    def test_bodies_share_a_budget(self):
        with Daemon("--body-budget", "100K") as daemon:
            with closing(http.client.HTTPConnection(daemon.address)) as holder:
                holder.request("POST", "/v1/compile", b";" * 60_000, {"Content-Length": "60001"})
                wait_until(lambda: daemon.upload(b";" * 60_000).status == 503, "the budget is spent")
            wait_until(lambda: daemon.upload(b";" * 60_000).status == 200, "the budget is free again")
