"""The files of tokens and settings, and how the client finds its token."""
import os
import signal
import socket
import tempfile
import unittest
from pathlib import Path

from access_tools import TOKENS, Guarded, complaint, new_module, refusal, secret, tokens_text
from harness import Daemon, wait_until


class Tokens(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.daemon = cls.enterClassContext(Guarded("--allow-origin", "https://tools.test"))

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="irmill-test-")))
        self.file = self.folder / "file"

    def test_wrong_lines_are_named_but_not_quoted(self):
        word = secret("x")
        for line, message in (
            (word, "NAME ROLE JOBS"), (f"x {word} 1 compile", "role must"), (f"x compile {word} x", "jobs at once"),
            (f"x compile 0 {word}", "jobs at once"), (f"x compile 1 {word} team", "at least 16"),
            (f"x compile 1 {word} #a-comment-that-is-long", "at least 16"), (f"x admin 1 sha256:{word}", "64 hex"),
            (f"{word}+ admin 1 {word}", "name must"), (f"x admin 1 anonymous {word}", "kept for"),
            (f"x admin 1 {secret('a')}", "same secret"), (f"a admin 1 {word}", "another role"),
        ):
            with self.subTest(line):
                self.file.write_text(f"a compile 1 {secret('a')}\n\n{line}\n")
                said = complaint(self.folder, "--tokens", self.file)
                self.assertRegex(said, f"file:3: .*{message}")
                self.assertNotIn("secret-of", said + complaint(self.folder, "--config", self.file))
        self.assertIn("No such file", complaint(self.folder, "--tokens", self.folder / "missing"))

    def test_settings_that_do_not_fit(self):
        self.assertIn("needs --tokens or --public", complaint(self.folder, "--allow-remote"))
        self.assertIn("go together", complaint(self.folder, "--tls-cert", self.file))
        for proxy in "proxy.test", "127.0.0.1/33", "/":
            self.assertIn(f"--trusted-proxy is '{proxy}'", complaint(self.folder, "--trusted-proxy", proxy))

    def test_settings_from_a_file(self):
        self.file.write_bytes("\ufeff# Ours\r\nnode = a\r\n cache-size=3G \r\nworkers = 1\r\nqueue-size = 1".encode())
        environment = {"IRMILLD_CONFIG": str(self.file), "IRMILLD_QUEUE_SIZE": "5"}
        with Daemon("--workers", "3", environment=environment) as daemon:
            info = daemon.request("/v1/info").json
        limits = [info["limits"][name] for name in ("cache_bytes", "workers", "queue_size")]
        self.assertEqual((info["node"], limits), ("a", [3 << 30, 3, 5]))
        for text, message in (("\ncache_size = 1", "file:2: .*did you mean 'cache-size'"), ("node=a\nnode=b", "twice"),
                              ("workers = many", "workers in .*file is 'many'"), ("public", "NAME = VALUE")):
            self.file.write_text(text)
            self.assertRegex(complaint(self.folder, "--config", self.file), message)

    def test_sighup_replaces_the_tokens_unless_the_file_is_wrong(self):
        with Guarded() as daemon:
            daemon.reload(tokens_text(TOKENS) + "oops\n", "the tokens stay as they were")
            self.assertEqual(daemon.ask("alice", "GET /v1/info").status, 200)
            daemon.reload(f"carol admin 1 {secret('carol')}\ncarol admin 1 {secret('spare')}", "read 2 tokens")
            self.assertEqual(refusal(daemon.ask("alice", "GET /v1/info")), (401, "invalid_token"))
            for name in "carol", "spare":
                self.assertEqual(daemon.ask(name, "GET /v1/info").json["caller"],
                                 {"name": "carol", "role": "admin", "namespace": "carol", "machine_code": False})

    def test_sighup_without_tokens_is_harmless(self):
        with Daemon() as daemon:
            daemon.process.send_signal(signal.SIGHUP)
            wait_until(lambda: "there is no --tokens" in daemon.log_text(), "the signal is logged")
            self.assertEqual(daemon.compile(new_module())["status"], "ok")

    def test_forms_of_the_header(self):
        word = secret("alice")
        for value, status in ((f"bearer  {word}", 200), (word, 401), (f"Basic {word}", 401), ("Bearer ", 401),
                              (f"Bearer {word[:-1]}", 401), (f"Bearer {word}0", 401),
                              ("Bearer " + tokens_text({"bob": ""}).split()[-1], 401)):
            self.assertEqual(self.daemon.ask(None, "GET /v1/info", None, {"Authorization": value}).status, status)

    def test_refusal_comes_before_the_body(self):
        host, port = self.daemon.address.split(":")
        with socket.create_connection((host, int(port)), timeout=30) as connection:
            connection.sendall(b"POST /v1/compile HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\n"
                               b"Content-Length: 1000000\r\n\r\n")
            self.assertIn(b" 401 ", connection.recv(100))
        self.assertEqual(refusal(self.daemon.ask(None, "POST /v1/compile", bytes(10 << 20))), (401, "token_needed"))

    def test_preflight_needs_no_token(self):
        origin = {"Origin": "https://tools.test"}
        reply = self.daemon.ask(None, "OPTIONS /v1/compile", None, origin)
        self.assertEqual(reply.status, 204)
        self.assertIn("Authorization", reply.headers["access-control-allow-headers"])
        self.assertIn("access-control-allow-origin", self.daemon.ask(None, "GET /v1/info", None, origin).headers)

    def test_where_the_client_finds_its_token(self):
        usual = self.folder / "irmill" / "token"
        usual.parent.mkdir()
        usual.write_text(secret("alice"))
        self.file.write_bytes(f"\ufeff{secret('bob')}\r\n".encode())
        environment = {}
        for variable, value, expected in (
            ("XDG_CONFIG_HOME", self.folder, b"token alice,"), ("IRMILL_TOKEN_FILE", self.file, b"token bob,"),
            ("IRMILL_TOKEN", secret("root"), b"token root,"), ("IRMILL_NAMESPACE", "team", b"namespace team"),
        ):
            environment[variable] = os.fspath(value)
            self.assertIn(expected, self.daemon.client("info", **environment).stdout)

    def test_client_explains_a_missing_or_wrong_token(self):
        for environment, message in (
            ({}, b"IRMILL_TOKEN"), ({"IRMILL_TOKEN": secret("x")}, b"does not know the token"),
            ({"IRMILL_TOKEN": secret("x") + "\nA: b"}, b"secret alone"),
            ({"IRMILL_TOKEN_FILE": str(self.daemon.tokens)}, b"secret alone"),
            ({"IRMILL_TOKEN_FILE": str(self.file)}, b"No such file"),
        ):
            done = self.daemon.client("compile", stdin=new_module(), **environment)
            self.assertNotEqual(done.returncode, 0)
            self.assertIn(message, done.stderr)
            self.assertNotIn(b"secret-of", done.stderr)
