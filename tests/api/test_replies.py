"""Large replies: they are streamed, their readers share them, and all of them count against one budget."""
import base64
import hashlib
import json
import random
import re
import subprocess
import unittest
from pathlib import Path

from daemon_tools import new_module, send_compile
from harness import BUILD, Daemon, clean_environment, wait_until

MIB = 1 << 20
STREAMED = 26 * MIB  # too large to be kept encoded, and for a socket's buffers
RAW = "Accept: application/octet-stream"


def module_of_object(size, mark=1):
    zeros = f"[{size} x i8]"
    return f"@a = global <{{ i8, {zeros} }}> <{{ i8 {mark}, {zeros} zeroinitializer }}>\n".encode()


def resident_bytes(daemon):
    return int(re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{daemon.process.pid}/status").read_text())[1]) * 1024


class RepliesTest(unittest.TestCase):
    def unread(self, daemon, module, **fields):
        """A reply of which only the headers have been read."""
        connection = send_compile(daemon.address, module, **fields)
        self.addCleanup(connection.close)
        return self.enterContext(connection.getresponse()), connection

    def await_idle(self, daemon):
        wait_until(lambda: daemon.metric("irmill_reply_bytes") + daemon.metric("irmill_cache_unwritten") == 0,
                   "no reply is held")


class Streaming(RepliesTest):
    def assert_json_carries(self, daemon, module, member, **fields):
        miss, hit = daemon.upload(module, **fields), daemon.upload(module, **fields)
        output = daemon.output(module, **fields)
        self.assertGreater(len(output), STREAMED)
        self.assertEqual([int(reply.headers["content-length"]) for reply in (miss, hit)],
                         [len(miss.body), len(hit.body)])
        self.assertTrue(miss.body.replace(b'"cached":false', b'"cached":true', 1) == hit.body)
        result = hit.json
        self.assertEqual(list(result)[:7], ["status", "cached", "key", "url", "llvm", "llvm_version", "output"])
        self.assertTrue(result["output"] == {
            "kind": fields["emit"], "size": len(output), "sha256": hashlib.sha256(output).hexdigest(),
            member: output.decode() if member == "text" else base64.b64encode(output).decode()})
        self.assertEqual(daemon.request(result["url"], "--head").headers["content-length"], str(len(hit.body)))

    def test_a_streamed_result_is_whole(self):
        daemon = self.enterContext(Daemon())
        self.assert_json_carries(daemon, module_of_object(STREAMED), "base64", emit="obj")
        count = STREAMED // 6 + 1
        text = f'@a = constant [{4 * count} x i8] c"' + "ab\\01c" * count + '"\n'
        self.assert_json_carries(daemon, text, "text", emit="ir")

    def test_readers_share_one_copy(self):
        daemon = self.enterContext(Daemon("--hot-cache-size", "0", "--reply-budget", "64M"))
        module = module_of_object(STREAMED)
        output = daemon.output(module, emit="obj")
        daemon.stop()
        daemon.start()
        before = resident_bytes(daemon)
        connections = [send_compile(daemon.address, module, emit="obj") for _ in range(16)]
        for connection in connections:
            self.addCleanup(connection.close)
        replies = [self.enterContext(connection.getresponse()) for connection in connections]
        self.assertEqual({(reply.status, reply.getheader("Irmill-Cache")) for reply in replies}, {(200, "hit")})
        self.assertAlmostEqual(daemon.metric("irmill_reply_bytes"), STREAMED, delta=MIB)
        self.assertLess(resident_bytes(daemon) - before, 3 * STREAMED)

        # What readers still hold must not outlive its deletion for anybody else.
        url = "/v1/results/" + replies[0].getheader("Irmill-Key")
        self.assertEqual([daemon.request(url, "-X", "DELETE").status, daemon.request(url).status], [204, 404])
        self.assertTrue(base64.b64decode(json.load(replies[0])["output"]["base64"]) == output)
        for reply, connection in zip(replies, connections):
            reply.close()
            connection.close()
        self.await_idle(daemon)


class Budget(RepliesTest):
    def setUp(self):
        self.daemon = self.enterContext(Daemon("--reply-budget", "1M", "--hot-cache-size", "0",
                                               "--allow-origin", "https://tools.example"))

    def fill_budget(self):
        """With one reply that is larger than all of it. Returns what frees it."""
        self.await_idle(self.daemon)
        reply, connection = self.unread(self.daemon, module_of_object(STREAMED), emit="obj")
        self.assertEqual(reply.status, 200)
        return lambda: (reply.close(), connection.close())

    def assert_refused(self, reply):
        self.assertEqual((reply.status, reply.json["error"]["code"]), (503, "overloaded"))
        self.assertIn("--reply-budget", reply.json["error"]["hint"])
        self.assertEqual((reply.headers["retry-after"], reply.headers["content-type"]), ("1", "application/json"))
        self.assertFalse({"content-disposition", "irmill-key", "irmill-sha256"} & set(reply.headers))

    def test_every_large_reply_counts(self):
        daemon = self.daemon
        module = new_module(random.Random(1).randbytes(100000).hex())
        result = daemon.compile(module)["url"]
        self.await_idle(daemon)
        crash = daemon.compile(module, passes="trigger-crash-module")["crash"]["url"]
        link = daemon.post_json("/v1/links", {"ir": module.decode()}).json["url"]
        body = "".join(f"  %v{i + 1} = add i32 %v{i}, 0\n" for i in range(5000))
        long_function = f"define i32 @f(i32 %v0) {{\n{body}  ret i32 %v5000\n}}\n"
        self.await_idle(daemon)
        traced = daemon.compile(long_function, passes="instsimplify", trace=1)
        step = next(step["step"] for step in traced["trace"] if step["changed"])
        paths = [result, result + "/output", f"{traced['url']}/trace/{step}", crash + "/input", crash + "/bundle", link]

        free = self.fill_budget()
        refusals = daemon.metric("irmill_replies_refused_total")
        for path in paths:
            with self.subTest(path):
                reply = daemon.request(path, "-H", "Origin: https://tools.example")
                self.assert_refused(reply)
                self.assertEqual(reply.headers["access-control-allow-origin"], "https://tools.example")
        self.assertEqual(daemon.metric("irmill_replies_refused_total") - refusals, len(paths))
        free()
        for path in paths:
            self.await_idle(daemon)
            self.assertEqual(daemon.request(path).status, 200, path)
        self.await_idle(daemon)
        texts = daemon.request(f"{traced['url']}/trace/{step}").json
        self.assertIn(body, texts["before"])
        self.assertIn("{\n  ret i32 %v0\n}", texts["after"])

    def test_small_replies_get_through(self):
        daemon, large = self.daemon, new_module("x" * 100000)
        daemon.output(large)
        self.fill_budget()
        small = new_module("x" * 50000)
        self.assertFalse(daemon.compile(small)["cached"])
        wait_until(lambda: daemon.metric("irmill_cache_unwritten") == 0, "it is in the database alone")
        self.assertTrue(daemon.compile(small)["cached"])
        self.assertEqual(daemon.compile(b"wrong")["status"], "error")
        self.assertEqual(daemon.compile(new_module(), passes="trigger-crash-module")["status"], "crash")
        self.assertTrue(daemon.request("/v1/keys", body=large).json["cached"])
        self.assertEqual([daemon.request(path).status for path in ("/healthz", "/v1/info", "/nothing")],
                         [200, 200, 404])

    def test_a_refused_result_is_kept_and_the_client_waits_for_it(self):
        daemon, module = self.daemon, new_module("x" * 100000)
        free = self.fill_budget()
        self.assert_refused(daemon.upload(module, "-H", RAW + ", application/json"))
        wait_until(lambda: daemon.metric("irmill_cache_unwritten") == 0, "it is in the database alone")
        self.assert_refused(daemon.upload(module))
        self.assertEqual((daemon.metric("irmill_jobs_total"), daemon.metric("irmill_cache_damaged_total")), (2, 0))

        source, output = daemon.folder / "in.ll", daemon.folder / "out.ll"
        source.write_bytes(module)
        with subprocess.Popen([BUILD / "irmill", "compile", source, "-o", output],
                              env=clean_environment(IRMILL_SERVER=daemon.url)) as client:
            wait_until(lambda: daemon.metric("irmill_replies_refused_total") > 2, "the client is refused")
            free()
            self.assertEqual(client.wait(60), 0)
        self.assertIn(b"x" * 100000, output.read_bytes())
