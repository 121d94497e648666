"""The Python package, as pip installs it, against the real daemon."""
import importlib
import os
import pickle
import shutil
import socket
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

from access.access_tools import Guarded, secret
from client.relay import Relay
from harness import ROOT, Daemon, DaemonTest, clean_environment, stock
from tuning_tools import AMD, PACKAGE, PADDING

SQUARE = "define i32 @square(i32 %x) {\n  %y = mul i32 %x, %x\n  ret i32 %y\n}\n"
irmill = None


def setUpModule():
    global irmill
    with tempfile.TemporaryDirectory(prefix="irmill-test-") as folder:
        source = shutil.copytree(PACKAGE, Path(folder, "source"))
        subprocess.run([sys.executable, "-m", "pip", "install", "--quiet", "--no-index", "--no-build-isolation",
                        "--target", Path(folder, "site"), source], check=True, timeout=120)
        assert Path(folder, "site/irmill/py.typed").exists()
        sys.path.insert(0, f"{folder}/site")
        irmill = importlib.import_module("irmill")


class Python(DaemonTest):
    def setUp(self):
        self.enterContext(mock.patch.dict(os.environ, clean_environment(IRMILL_SERVER=self.daemon.url), clear=True))

    def test_its_version_is_the_products(self):
        version = (ROOT / "schema/version.h").read_text().split('"')[1]
        self.assertIn(f'version = "{version}"', (PACKAGE / "pyproject.toml").read_text())

    def test_compile_gives_the_servers_bytes_and_figures(self):
        result = irmill.compile(AMD, cpu="gfx90a", emit="hsaco", kernel_attributes={"amdgpu-num-vgpr": 24})
        fields = {"cpu": "gfx90a", "emit": "hsaco", "kernel_attributes": "amdgpu-num-vgpr=24"}
        self.assertEqual(result.output, self.daemon.output(AMD, **fields))
        self.assertEqual([kernel.name for kernel in result.kernels], ["big", "small"])
        self.assertGreater(result.kernels[0].resources["vgpr_spills"], 0)

    def test_modules_come_as_text_bitcode_or_paths_with_short_or_long_fields(self):
        path = self.scratch() / "un carré+1&.ll"
        path.write_bytes(("\ufeff" + SQUARE).replace("\n", "\r\n").encode())
        self.assertIn("un carr\\C3\\A9+1&.ll", irmill.compile(path).text)
        for module in SQUARE, stock("llvm-as-22", stdin=SQUARE.encode()):
            for passes in "sroa", ["sroa"] * 2000:
                self.assertIn("mul i32", irmill.compile(module, passes=passes, verify_each=True).text)

    def test_files_are_uploaded_and_artifacts_come_back(self):
        module = "declare i32 @square(i32)\ndefine i32 @main() {\n  %r = call i32 @square(i32 7)\n  ret i32 %r\n}\n"
        linked = {"files": {"a:b.ll": SQUARE}, "with_": "a:b.ll"}
        artifacts = irmill.compile(module, passes="dot-cfg", emit="none", **linked).artifacts
        self.assertIn(b"digraph", artifacts[".square.dot"])
        self.assertEqual(irmill.run(module, **linked)["exit_status"], 49)

    def test_exceptions_carry_the_cause_and_can_be_pickled(self):
        with self.assertRaisesRegex(irmill.CompileError, "k.ll:2:.*error") as failed:
            irmill.compile("\ndefine oops", name="k.ll")
        self.assertEqual(pickle.loads(pickle.dumps(failed.exception)).diagnostics[0].line, 2)
        with self.assertRaisesRegex(irmill.CompilerCrash, "stage passes") as crashed:
            irmill.compile(SQUARE, passes="trigger-crash-module")
        self.assertEqual(self.daemon.request(crashed.exception.crash["url"]).status, 200)
        with self.assertRaisesRegex(irmill.Refused, "did you mean 'cpu'") as refused:
            irmill.compile(SQUARE, cpus="x")
        self.assertEqual(pickle.loads(pickle.dumps(refused.exception)).code, "unknown_field")

    def test_a_check_is_true_only_if_nothing_differed(self):
        self.assertTrue(irmill.check(SQUARE, passes="default<O2>"))
        undefined = irmill.check("define void @f() {\n  unreachable\n}", passes="sroa")
        self.assertEqual((bool(undefined), undefined.verdict), (False, "undefined_behaviour"))

    def test_a_batch_gives_each_variant_once(self):
        variants = [{"cpu": "gfx900", "label": "old"}, {"cpu": "gfx9000"},
                    {"cpu": "gfx90a", "files": {"g.ll": "@g = addrspace(1) global i8 1"}, "with_": "g.ll"}]
        ended = sorted(irmill.batch(AMD + PADDING, variants, emit="asm"), key=lambda variant: variant.index)
        self.assertEqual([variant.label for variant in ended], ["old", None, None])
        self.assertEqual(ended[0].result().output, self.daemon.output(AMD + PADDING, cpu="gfx900", emit="asm"))
        self.assertEqual(ended[1].error.field, "cpu")
        self.assertRaises(irmill.Refused, ended[1].result)
        self.assertIn("\ng:", ended[2].result().text)

    def test_a_version_may_be_a_number_in_a_batch_too(self):
        [variant] = irmill.batch(SQUARE, [{"llvm": 22, "codegen_opt_level": 1}], emit="asm")
        self.assertEqual(variant.result().output,
                         irmill.compile(SQUARE, llvm=22, codegen_opt_level=1, emit="asm").output)

    def test_a_large_module_is_sent_only_on_a_miss(self):
        with Relay(self.daemon) as relay:
            results = [irmill.Client(relay.url).compile(SQUARE + PADDING).cached for _ in range(2)]
        self.assertEqual((results, [bool(seen["body"]) for seen in relay.seen]), ([False, True], [False, True, False]))

    def test_it_tries_again_and_then_gives_up(self):
        with Relay(self.daemon, ["drop", 502, "cut"]) as relay:
            self.assertIn("mul", irmill.Client(relay.url).compile(SQUARE).text)
        with Relay(self.daemon, ["drop", "cut"]) as relay:
            self.assertEqual(len(list(irmill.Client(relay.url).batch(SQUARE, [{"name": "a"}, {"name": "b"}]))), 2)
        with Relay(self.daemon, [503]) as relay, self.assertRaisesRegex(irmill.Refused, "busy"):
            irmill.Client(relay.url, retries=0).compile(SQUARE)
        with Relay(self.daemon, ["damage"]) as relay, self.assertRaisesRegex(irmill.NoAnswer, "damaged"):
            irmill.Client(relay.url).compile(SQUARE)
        with socket.create_server(("127.0.0.1", 0)) as silent, self.assertRaisesRegex(irmill.NoAnswer, "timed out"):
            irmill.Client("%s:%d" % silent.getsockname(), wait_s=0.05).compile(SQUARE)

    def test_threads_share_a_client_over_a_unix_socket(self):
        with Daemon(f"--listen=unix:{self.scratch()}/socket") as daemon, ThreadPoolExecutor(4) as pool:
            client = irmill.Client(daemon.url)
            texts = list(pool.map(lambda number: client.compile(SQUARE, name=f"m{number}").text, range(12)))
        self.assertTrue(all(f'"m{number}"' in text for number, text in enumerate(texts)))

    def test_tokens_are_found_as_the_command_finds_them(self):
        with Guarded() as daemon:
            with self.assertRaises(irmill.Refused) as refused:
                irmill.Client(daemon.url).compile(SQUARE)
            self.assertEqual(refused.exception.code, "token_needed")
            self.assertFalse(irmill.Client(daemon.url, token=secret("alice")).compile(SQUARE).cached)
            saved = self.scratch() / "token"
            saved.write_bytes(f"\ufeff{secret('root')}\r\n".encode())
            os.environ.update(IRMILL_TOKEN_FILE=str(saved), IRMILL_NAMESPACE="alice")
            self.assertTrue(irmill.Client(daemon.url).compile(SQUARE).cached)
