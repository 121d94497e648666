"""Slow, oversized and malformed requests, beyond the plain cases in api/test_http.py."""
import http.client
import json
import random
import re
import select
import socket
import sqlite3
import time
import unittest
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import scale
from harness import BUILD, stock, wait_until
from soak_tools import Client, descriptors_of, is_sanitized, lone_daemon, megabytes, module_with

JSON = {"Content-Type": "application/json"}
ZSTD = {"Content-Encoding": "zstd"}
POST = b"POST /v1/compile HTTP/1.1\r\nHost: localhost\r\n"


class HttpTest(unittest.TestCase):
    def start(self, *flags, **options):
        self.daemon = self.enterContext(lone_daemon("--workers", "1", *flags, **options))
        self.pid = self.daemon.process.pid

    def connect(self):
        client = self.enterContext(closing(Client(self.daemon.address)))
        client.connect()
        return client

    def send(self, request):
        connection = self.connect().sock
        connection.sendall(request)
        return connection


class Refusals(HttpTest):
    def assert_both_clients_read(self, status, code, body, headers):
        options = [word for header in headers.items() for word in ("-H", ": ".join(header))]
        reply = self.daemon.request("/v1/compile", *options, body=body)
        self.assertEqual((reply.status, reply.json["error"]["code"]), (status, code))
        client = self.connect()
        client.request("POST", "/v1/compile", body, headers, encode_chunked="Transfer-Encoding" in headers)
        self.assertEqual(client.reply(), (status, reply.json))

    def test_bodies_that_are_or_become_too_large(self):
        self.start("--max-body-size", "4M", "--max-json-size", "4M")
        before = megabytes(self.pid, "VmHWM")
        large = b";" * (scale.scaled(20, 500) << 20)
        bomb = stock("zstd", "--long=27", stdin=large) * 1000
        for status, code, body, headers in (
            (413, "body_too_large", large, {}),
            (413, "body_too_large", large, {"Transfer-Encoding": "chunked"}),
            (413, "body_too_large", bomb, ZSTD),
            (413, "body_too_large", bomb, {**ZSTD, **JSON, "Transfer-Encoding": "chunked"}),
            (400, "invalid_encoding", large[:1 << 20], ZSTD),
            (400, "invalid_json", b"[" * (4 << 20), JSON),
            (400, "invalid_json", b'{"a":' * (1 << 19), JSON),
            (400, "invalid_json", b"[" + b"{}," * (1 << 20) + b"{}]", JSON),
            (400, "invalid_json", stock("zstd", stdin=b"[" + b"[]," * (1 << 20) + b"0]"), {**ZSTD, **JSON}),
            (400, "invalid_json", b'{"name": "\xed\xa0\x80"}', JSON),
            (400, "invalid_json", rb'{"name": "\ud800"}', JSON),
        ):
            with self.subTest(body=body[:12], headers=headers):
                self.assert_both_clients_read(status, code, body, headers)
        if not is_sanitized(self.pid):
            self.assertLess(megabytes(self.pid, "VmHWM") - before, 48)

    def test_a_body_of_unclear_length_ends_the_connection(self):
        self.start()
        for headers in (
            b"Content-Length: 0\r\ncontent-length: 5\r\n",
            b"Content-Length: 5\r\nTransfer-Encoding: chunked\r\n",
            b"Transfer-Encoding: gzip, chunked\r\n",
        ):
            with self.subTest(headers), closing(http.client.HTTPResponse(self.send(POST + headers + b"\r\n"))) as reply:
                reply.begin()
                self.assertEqual(json.load(reply)["error"]["code"], "invalid_encoding")
                self.assertTrue(reply.will_close)

    def test_odd_names_stay_text(self):
        self.start()
        client, name = self.connect(), 'a"b\\\r\nSet-Cookie: é\u2028'
        self.assertEqual(client.compile(b"wrong", name=name)["diagnostics"][0]["file"], name)
        self.assertEqual(client.compile(b"", name=b"caf\xe9")["error"]["code"], "invalid_value")
        self.assertEqual(client.compile(b"", **{name: 1})["error"]["field"], name)
        undefined = client.compile(rb'@a = global i32* @"\FF\22\0A"')
        self.assertIn('@\ufffd"\n', undefined["diagnostics"][0]["message"])
        crash = client.compile(b'define void @"\\FF\\22\\0Ax"() {\n ret void\n}', passes="trigger-crash-function",
                               name=name)["crash"]
        self.assertEqual(client.get(crash["url"])[1]["request"]["name"], name)
        self.assertNotRegex(self.daemon.log_text(), r"(?m)^(?!\d{4}-|\Z)")


class Endurance(HttpTest):
    def test_mangled_requests_leave_nothing_behind(self):
        self.start("--client-timeout-ms", "2000", "--idle-timeout-ms", "2000")
        choices, module = random.Random(scale.SEED), module_with(0)
        self.daemon.compile(module)
        samples = (
            POST + b"Content-Length: %d\r\nExpect: 100-continue\r\n\r\n%s" % (len(module), module),
            POST + b"Transfer-Encoding: chunked\r\nContent-Type: application/json\r\n\r\n2\r\n{}\r\n0\r\nA: b\r\n\r\n",
            b"GET /nodes/local/v1/crashes?limit=1&after=%41 HTTP/1.1\r\nHost: localhost\r\nCookie: a=b\r\n\r\n" * 3,
        )
        pieces = b"", b"\0", b"\r\n", b"\r\n ", b"%", b"\xff", b":", b"-1", b"f" * 17, b"&a" * 40_000, b"x" * 140_000
        before = descriptors_of(self.pid)
        for _ in range(scale.scaled(300, 30_000)):
            request = choices.choice(samples)
            at = choices.randrange(min(len(request), 130))
            with closing(Client(self.daemon.address)) as client, suppress(ConnectionError):
                client.send(request[:at] + choices.choice(pieces) + request[at + choices.randrange(4):])
                select.select([client.sock], [], [], 0.002)
        self.assertEqual(self.daemon.compile(module)["status"], "ok")
        # The slack is for the database's readers.
        wait_until(lambda: descriptors_of(self.pid) <= before + 32, "the connections are closed")

    def test_it_stops_cleanly_amid_malformed_requests(self):
        for _ in range(scale.scaled(10, 200)):
            with lone_daemon("--workers", "1", "--prime", "none") as daemon, ExitStack() as stack:
                clients = [stack.enter_context(closing(Client(daemon.address))) for _ in range(100)]
                for client in clients:
                    client.send(POST + b"Content-Length: -1\r\n")
                daemon.process.terminate()
                for client in clients:
                    with suppress(ConnectionError):
                        client.send(b"\r\n")
                    time.sleep(0.00001)
                self.assertEqual(daemon.process.wait(30), 0)

    def test_a_query_that_overfills_the_connection_is_let_go_of(self):
        self.start("--client-timeout-ms", "1000")
        self.send(b"GET /healthz?" + b"a&" * 20_000 + b" HTTP/1.1\r\nHost: localhost\r\n\r\n").close()
        wait_until(lambda: re.search(" /healthz .* aborted", self.daemon.log_text()), "the request has ended")

    def test_clients_that_trickle_or_never_read_are_cut_off(self):
        self.start("--client-timeout-ms", "1500", "--idle-timeout-ms", "1500")
        url = self.daemon.compile(module_with(0, 8 << 20))["url"]
        deaf = self.connect()
        deaf.sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        deaf.request("GET", url)
        slow = [self.send(start) for start in (b"GET /", POST + b"A: ", POST + b"Content-Length: 99999\r\n\r\n") * 20]

        def trickle():
            for connection in slow.copy():
                try:
                    connection.send(b"x")
                except ConnectionError:
                    slow.remove(connection)
            time.sleep(0.1)
            return not slow

        self.assertEqual(self.connect().get("/healthz")[0], 200)
        wait_until(trickle, "the slow clients are cut off")
        wait_until(lambda: "hit aborted" in self.daemon.log_text(), "the unread reply is given up")

    def test_a_stored_result_does_not_queue_behind_blocked_writes(self):
        self.start("--hot-cache-size", "0", "--links-per-minute", "1000")
        self.daemon.compile(module_with(0))
        wait_until(lambda: self.daemon.metric("irmill_cache_entries"), "the result is in the database")
        writers = [self.connect() for _ in range(200)]
        with closing(sqlite3.connect(self.daemon.db, timeout=30)) as database:
            database.execute("BEGIN IMMEDIATE")
            for number, writer in enumerate(writers):
                writer.send_json("/v1/links", {"ir": f"; {number}"})
            self.assertTrue(self.connect().compile(module_with(0))["cached"])
            self.assertLess(len(select.select([writer.sock for writer in writers], [], [], 0)[0]), 20)

    def test_connections_leave_descriptors_for_jobs(self):
        limited = Path(self.enterContext(TemporaryDirectory(prefix="irmill-test-")), "irmilld")
        limited.write_text(f'#!/bin/sh\nulimit -n 120\nexec "{BUILD}/irmilld" "$@"\n')
        limited.chmod(0o700)
        self.start(program=limited)
        crowd = [self.connect() for _ in range(120)]
        for client in crowd:
            client.send_compile(module_with(0), cache="bypass")
        for client in crowd:
            result = client.reply()[1]
            self.assertIn(result.get("status") or result["error"]["code"], ("ok", "overloaded"))
            client.close()
        self.assertIn("120 open files lowers --max-connections to 40", self.daemon.log_text())
