"""TLS 1.2 or later, on both sides."""
import socket
import ssl
import tempfile
import unittest
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from access_tools import Guarded, complaint, new_module, secret
from harness import stock

VERSION = ssl.TLSVersion


def context_for(side, version):
    context = ssl.SSLContext(side)
    context.set_ciphers("DEFAULT:@SECLEVEL=0")
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        context.minimum_version = context.maximum_version = version
    return context


class Tls(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory(prefix="irmill-test-")))
        cls.cert, cls.key = cls.make_certificate("ours")
        cls.daemon = cls.enterClassContext(Guarded("--tls-cert", cls.cert, "--tls-key", cls.key))

    @classmethod
    def make_certificate(cls, name):
        cert, key = (str(cls.folder / f"{name}.{kind}") for kind in ("crt", "key"))
        stock("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-noenc", "-days", "1",
              "-subj", f"/CN={name}", "-addext", "subjectAltName=IP:127.0.0.1", "-out", cert, "-keyout", key)
        return cert, key

    def handshake(self, port, version):
        context = context_for(ssl.PROTOCOL_TLS_CLIENT, version)
        context.load_verify_locations(self.cert)
        with socket.create_connection(("127.0.0.1", port), timeout=30) as plain:
            with context.wrap_socket(plain, server_hostname="127.0.0.1") as secured:
                return secured.version()

    def test_client_compiles_only_with_a_server_that_it_trusts(self):
        self.assertRegex(self.daemon.url, "^https://")
        token = {"IRMILL_TOKEN": secret("alice")}
        done = self.daemon.client("compile", stdin=new_module(), IRMILL_CA_FILE=self.cert, **token)
        self.assertIn(b"define i32 @f", done.stdout, done.stderr)
        for trusted in "", self.make_certificate("other")[0], str(self.folder / "missing"):
            done = self.daemon.client("info", IRMILL_CA_FILE=trusted, **token)
            self.assertNotEqual(done.returncode, 0)
            self.assertIn(b"IRMILL_CA_FILE", done.stderr)

    def test_daemon_refuses_old_versions(self):
        port = int(self.daemon.address.split(":")[1])
        self.assertEqual([self.handshake(port, v) for v in (VERSION.TLSv1_2, VERSION.TLSv1_3)], ["TLSv1.2", "TLSv1.3"])
        for version in VERSION.TLSv1, VERSION.TLSv1_1:
            self.assertRaises((ssl.SSLError, ConnectionError), self.handshake, port, version)

    def test_client_refuses_an_old_server(self):
        context = context_for(ssl.PROTOCOL_TLS_SERVER, VERSION.TLSv1_1)
        context.load_cert_chain(self.cert, self.key)
        with socket.create_server(("127.0.0.1", 0)) as server, ThreadPoolExecutor(1) as pool:
            server.settimeout(30)
            port = server.getsockname()[1]
            served = [pool.submit(lambda: context.wrap_socket(server.accept()[0], True).close()) for _ in range(2)]
            # This also shows that the other test does offer 1.1.
            self.assertEqual(self.handshake(port, VERSION.TLSv1_1), "TLSv1.1")
            done = self.daemon.client("info", IRMILL_SERVER=f"https://127.0.0.1:{port}", IRMILL_CA_FILE=self.cert,
                                      IRMILL_RETRIES="0")
            self.assertNotEqual(done.returncode, 0)
            self.assertIsInstance(served[1].exception(), (ssl.SSLError, ConnectionError))

    def test_wrong_files_are_named(self):
        for key, message in (self.make_certificate("third")[1], "--tls-key its key"), ("/missing.key", "missing.key"):
            self.assertIn(message, complaint(self.folder, "--tls-cert", self.cert, "--tls-key", key))
