"""A log that nobody reads, too many connections, and settings as people save them."""
import fcntl
import http.client
import os
import re
import select
import socket
import subprocess
import tempfile
import unittest
from contextlib import closing
from pathlib import Path

from harness import BUILD, Daemon, clean_environment, curl, wait_until


class Stress(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="irmill-test-")))

    def connect(self, address):
        return self.enterContext(closing(http.client.HTTPConnection(address, timeout=30)))

    def get(self, connection, path):
        connection.request("GET", path)
        reply = connection.getresponse()
        return reply.status, reply.read().decode()

    def test_a_log_that_nobody_reads_costs_only_its_lines(self):
        command = [BUILD / "irmilld", "--listen=127.0.0.1:0", "--prime=none", f"--db={self.folder}/db"]
        daemon = self.enterContext(subprocess.Popen(command, stderr=subprocess.PIPE, env=clean_environment()))
        self.addCleanup(daemon.kill)
        address = next(found[1] for line in daemon.stderr if (found := re.search(rb"listening on http://(\S+)", line)))
        fcntl.fcntl(daemon.stderr, fcntl.F_SETPIPE_SZ, 16384)
        connection = self.connect(address.decode())

        def flood():
            self.assertEqual({self.get(connection, "/healthz")[0] for _ in range(600)}, {200})

        flood()
        self.assertRegex(self.get(connection, "/metrics")[1], r"irmill_log_dropped_lines_total [1-9]")
        read = bytearray()

        def is_told():
            self.get(connection, "/healthz")
            if select.select([daemon.stderr], [], [], 0)[0]:
                read.extend(os.read(daemon.stderr.fileno(), 1 << 20))
            return re.search(rb"\d+ lines were dropped", read)

        wait_until(is_told, "the log tells of the gap")
        flood()
        daemon.terminate()
        self.assertEqual(daemon.wait(60), 0)

    def test_idle_connections_make_room_the_oldest_first(self):
        daemon = self.enterContext(Daemon("--max-connections", "8", "--prime=none"))
        idle = [self.connect(daemon.address) for _ in range(100)]
        for connection in idle:
            self.assertEqual(self.get(connection, "/healthz")[0], 200)
        self.assertEqual(idle[0].sock.recv(1), b"")
        self.assertEqual(self.get(idle[-1], "/v1/stats")[0], 200)
        self.assertGreaterEqual(daemon.metric("irmill_connections_evicted_total"), 92)
        self.assertEqual(daemon.log_text().count("of --max-connections are open, so idle ones are closed"), 1)

    def test_past_busy_connections_the_answer_is_503(self):
        daemon = self.enterContext(Daemon("--max-connections", "8", "--prime=none"))
        host, port = daemon.address.split(":")
        busy = [self.enterContext(socket.create_connection((host, int(port)), 30)) for _ in range(8)]
        for each in busy:
            each.sendall(b"POST /v1/compile HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\n"
                         b"Content-Length: 1\r\n\r\n")
            self.assertIn(b"100 Continue", each.recv(100))
        reply = daemon.request("/v1/stats")
        self.assertEqual((reply.status, reply.json["error"]["code"], reply.headers["retry-after"]),
                         (503, "overloaded", "1"))
        self.assertEqual(daemon.request("/healthz").status, 200)
        self.assertIn("new ones get 503", daemon.log_text())
        busy[0].sendall(b";")
        self.assertIn(b"200 OK", busy[0].recv(100))

    def test_settings_and_tokens_are_read_however_they_were_saved(self):
        settings, tokens = self.folder / "settings", self.folder / "tokens"
        for end, space in ("\r", " "), ("\r\n", "\u00a0"), ("\u2028", "\u202f"):
            tokens.write_text(f"\ufeff# The team\nci compile 1 {'s' * 16} \n".replace(" ", space), newline="")
            tokens.write_bytes(tokens.read_bytes().replace(b"\n", end.encode()))
            text = f"\ufeff# Ours\n prime = none\ntokens = {tokens} \nallow-host = a.example, b.example c.example \n"
            settings.write_text(text.replace(" ", space).replace("\n", end), newline="")
            with Daemon("--config", settings) as daemon:
                self.assertEqual(daemon.request("/v1/stats").status, 401)
                for host in "a.example", "b.example", "c.example":
                    headers = "-H", f"Host: {host}", "-H", f"Authorization: Bearer {'s' * 16}"
                    self.assertEqual(curl(f"{daemon.url}/v1/stats", *headers).status, 200, (end, host))

    def test_a_setting_that_would_be_misread_is_refused(self):
        for line, words in (('allow-host = "a.example"', "no quotes"), ("db = a.db # ours", "a line of its own"),
                            ("allow-host = a.example; b.example", "with commas"), ("allow-host = é.example", "ASCII")):
            (self.folder / "settings").write_text(f"{line}\n")
            done = subprocess.run([BUILD / "irmilld", "--listen=127.0.0.1:0", "--config=settings"], cwd=self.folder,
                                  capture_output=True, text=True, timeout=30, env=clean_environment())
            self.assertEqual(done.returncode, 2)
            self.assertIn(words, done.stderr)

    def test_the_default_number_of_workers_follows_the_affinity(self):
        allowed = os.sched_getaffinity(0)
        os.sched_setaffinity(0, {min(allowed)})
        self.addCleanup(os.sched_setaffinity, 0, allowed)
        with Daemon("--prime=none") as daemon:
            self.assertEqual(daemon.metric("irmill_jobs_running_limit"), 1)
