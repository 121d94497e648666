"""Files are stored by content and reach a job, and what the job writes comes back and is cached."""
import base64
import hashlib
import json
import random
import unittest

from daemon_tools import new_module, send_compile
from harness import Daemon, DaemonTest, read_input, wait_until

MIB = 1 << 20
OBJECT = {"emit": "obj", "triple": "x86_64-unknown-linux-gnu"}
RAW = "-H", "Accept: application/octet-stream"


def digest(content):
    return hashlib.sha256(content).hexdigest()


def named(name, content):
    return f"{name}:{digest(content)}"


def including(*names):
    """A new module whose object holds these files."""
    return new_module() + b"".join(f'module asm ".incbin \\22{name}\\22"\n'.encode() for name in names)


def refusal(reply):
    return reply.status, reply.json["error"]["code"]


def await_writes(daemon):
    wait_until(lambda: daemon.metric("irmill_cache_unwritten") == 0, "the cache is written")


class Files(DaemonTest):
    flags = "--node", "here", "--workers", "1", "--hot-cache-size", "0", "--max-files-size", "5M"

    def test_a_file_comes_back_as_it_was_put(self):
        for size in 0, 10, 100_000, 2 * MIB:
            content = random.randbytes(size)
            path = f"/v1/files/{digest(content)}"
            self.assertEqual(refusal(self.daemon.request(path)), (404, "not_cached"))
            stored = self.daemon.put_file(content, query="?node=here")
            self.assertEqual((stored.status, stored.json),
                             (201, {"size": size, "sha256": digest(content), "url": "/nodes/here" + path}))
            await_writes(self.daemon)
            self.assertTrue(self.daemon.request(stored.json["url"]).body == content)
            self.assertEqual(self.daemon.request(path, "--head").headers["content-length"], str(size))
            self.assertEqual([self.daemon.request(path, "-X", "DELETE").status for _ in range(2)], [204, 404])

    def test_a_wrong_upload_stores_nothing(self):
        reply = self.daemon.request(f"/v1/files/{digest(b'meant')}", "-X", "PUT", body=b"sent")
        self.assertEqual(refusal(reply), (400, "wrong_digest"))
        self.assertIn(digest(b"sent"), reply.json["error"]["message"])
        self.assertEqual(refusal(self.daemon.request("/v1/files/abc", "-X", "PUT", body=b"")), (400, "invalid_value"))
        for query, expected in ("?node=there", (404, "unknown_node")), ("?nod=here", (400, "unknown_field")):
            self.assertEqual(refusal(self.daemon.put_file(b"sent", query=query)), expected)
        for content in b"meant", b"sent":
            self.assertEqual(self.daemon.request(f"/v1/files/{digest(content)}").status, 404)

    def test_a_miss_asks_for_what_is_missing_and_a_hit_for_nothing(self):
        first, second, third = (random.randbytes(size) for size in (40, 2 * MIB, 60))
        module = including("a", "b", "c")
        files = [named("a", first), named("b", second), named("c", third), named("again", third)]
        self.daemon.put_file(first)
        reply = self.daemon.upload(module, file=files, **OBJECT)
        self.assertEqual(refusal(reply), (404, "missing_files"))
        self.assertCountEqual(reply.json["error"]["missing"], [digest(second), digest(third)])
        self.assertEqual(reply.json["error"]["node"], "here")
        urls = [self.daemon.put_file(content).json["url"] for content in (second, third)]
        self.assertTrue(first + second + third in self.daemon.output(module, file=files, **OBJECT))
        for url in urls:
            self.assertEqual(self.daemon.request(url, "-X", "DELETE").status, 204)
        self.assertTrue(self.daemon.compile(module, file=files, **OBJECT)["cached"])

    def test_all_forms_of_a_file_are_one_request(self):
        text = "caf\u00e9\r\n"
        request = {"ir": including("a").decode(), **OBJECT}
        forms = {"text": text, "base64": base64.b64encode(text.encode()).decode(), "sha256": digest(text.encode())}
        results = [self.daemon.post_json("/v1/compile", {**request, "files": {name: {form: forms[form]}}}).json
                   for name, form in (("a", "text"), ("./a", "base64"), ("x/../a", "sha256"))]
        self.assertEqual([result["cached"] for result in results], [False, True, True])
        self.assertIn(text.encode(), base64.b64decode(results[0]["output"]["base64"]))
        files = {"a": {"sha256": forms["sha256"]}, "b": {"text": text}}
        self.assertEqual(self.daemon.post_json("/v1/compile", {**request, "files": files}).json["status"], "ok")

    def test_a_waiting_job_keeps_a_file_that_is_deleted(self):
        content = random.randbytes(1000)
        url = self.daemon.put_file(content).json["url"]
        slow = send_compile(self.daemon.address, read_input("x86-aggregate-slow.ll"), emit="asm")
        self.addCleanup(slow.close)
        wait_until(lambda: self.daemon.metric("irmill_jobs_running"), "the only slot is taken")
        waiting = send_compile(self.daemon.address, including("a"), file=named("a", content), **OBJECT)
        self.addCleanup(waiting.close)
        wait_until(lambda: self.daemon.metric("irmill_jobs_queued"), "the job waits")
        self.assertEqual(self.daemon.request(url, "-X", "DELETE").status, 204)
        slow.close()
        self.assertIn(content, base64.b64decode(json.load(waiting.getresponse())["output"]["base64"]))

    def test_limits(self):
        self.assertEqual(refusal(self.daemon.put_file(bytes(5 * MIB + 1))), (413, "body_too_large"))
        contents = bytes(3 * MIB), bytes(3 * MIB + 1)
        for content in contents:
            self.daemon.put_file(content)
        reply = self.daemon.upload(new_module(), file=[named(str(len(content)), content) for content in contents])
        self.assertEqual(refusal(reply), (413, "files_too_large"))
        self.assertIn(str(5 * MIB), reply.json["error"]["message"])
        for files, expected in (
            ({"a": {"text": "x" * (5 * MIB + 1)}}, (413, "files_too_large")),
            ({f"{i:05}": {"text": ""} for i in range(10_001)}, (400, "invalid_value")),
            ({"a" * 4096: {"text": ""}}, (400, "invalid_value")),
        ):
            self.assertEqual(refusal(self.daemon.post_json("/v1/compile", {"ir": "", "files": files})), expected)
        files = {f"{i:05}": {"text": str(i)} for i in range(10_000)}
        self.assertEqual(self.daemon.post_json("/v1/compile", {"ir": "", "files": files}).json["status"], "ok")


class Room(unittest.TestCase):
    def test_files_share_the_cache_size_and_outlive_a_restart(self):
        daemon = self.enterContext(Daemon("--cache-size", "256K", "--hot-cache-size", "0"))
        self.assertEqual(refusal(daemon.put_file(random.randbytes(256 << 10))), (413, "files_too_large"))
        urls = [daemon.put_file(random.randbytes(100_000)).json["url"] for _ in range(3)]
        daemon.stop()
        daemon.start()
        self.assertEqual([daemon.request(url).status for url in urls], [404, 200, 200])

    def test_files_work_with_the_cache_off(self):
        daemon = self.enterContext(Daemon("--cache-size", "0"))
        daemon.put_file(b"in memory")
        self.assertIn(b"in memory", daemon.output(including("a"), file=named("a", b"in memory"), **OBJECT))

    def test_the_files_of_waiting_jobs_have_a_budget(self):
        daemon = self.enterContext(Daemon("--body-budget", "8M", "--workers", "1"))
        contents = [bytes([i]) * (3 * MIB // 2) for i in range(3)]
        for content in contents:
            daemon.put_file(content)
        slow = read_input("x86-aggregate-slow.ll")
        waiting = [send_compile(daemon.address, slow, emit="asm", file=named(name, contents[i]))
                   for name, i in (("a", 0), ("b", 1), ("shared", 0))]
        wait_until(lambda: daemon.metric("irmill_requests_waiting") == 3, "all wait")
        self.assertEqual(refusal(daemon.upload(new_module(), file=named("c", contents[2]))), (503, "overloaded"))
        for connection in waiting:
            connection.close()
        wait_until(lambda: daemon.upload(new_module(), file=named("c", contents[2])).status == 200, "there is room")


class Artifacts(DaemonTest):
    flags = "--hot-cache-size", "0"
    DRAW = {"passes": "dot-cfg"}

    def two_functions(self, instructions=1):
        body = "".join(f"  %v{i} = add i32 %x, {i}\n" for i in range(instructions))
        return new_module() + f'define void @"g \\22\u00e9"(i32 %x) {{\n{body}  ret void\n}}\n'.encode()

    def test_they_are_cached_with_their_result(self):
        for instructions in 1, 5000:
            module = self.two_functions(instructions)
            miss = self.daemon.compile(module, **self.DRAW)
            await_writes(self.daemon)
            self.assertTrue(self.daemon.compile(module, **self.DRAW) == {**miss, "cached": True})
            self.assertEqual([artifact["name"] for artifact in miss["artifacts"]], [".f.dot", '.g "\u00e9.dot'])
            for artifact in miss["artifacts"]:
                content = self.daemon.request(artifact["url"]).body
                self.assertTrue(content.startswith(b"digraph"))
                self.assertEqual((len(content), digest(content)), (artifact["size"], artifact["sha256"]))
                self.assertTrue(base64.b64decode(artifact["base64"]) == content)
            self.assertEqual(self.daemon.output(module, **self.DRAW).decode(), miss["output"]["text"])
            self.assertEqual(refusal(self.daemon.request(f"{miss['url']}/artifacts/{'0' * 64}")), (404, "not_found"))
            self.daemon.request(miss["url"], "-X", "DELETE")
            self.assertEqual(refusal(self.daemon.request(miss["artifacts"][0]["url"])), (404, "not_cached"))

    def test_a_bare_output_does_not_hide_them(self):
        module = self.two_functions()
        self.assertEqual(self.daemon.upload(module, *RAW, **self.DRAW).headers["irmill-artifacts"], "2")
        self.assertNotIn("irmill-artifacts", self.daemon.upload(module, *RAW).headers)
        self.assertNotIn("artifacts", self.daemon.compile(module))
        both = "Accept: application/octet-stream, application/json"
        quiet = {"passes": "default<O2>", "llvm_args": "-pass-remarks-output=remarks.yaml", "cache": "bypass"}
        (artifact,) = self.daemon.upload(read_input("loop.ll"), "-H", both, **quiet).json["artifacts"]
        self.assertTrue(base64.b64decode(artifact["base64"]).startswith(b"--- !"))
