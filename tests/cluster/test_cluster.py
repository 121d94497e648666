"""Through one front address, a cluster works as one node does."""
import collections
import itertools
import json
import os
import pwd
import re
import signal
import socket
import subprocess
import tempfile
import threading
import unittest
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from cluster_tools import Front
from harness import BUILD, ROOT, Daemon, clean_environment, curl, read_input, wait_until

SLOW = read_input("x86-aggregate-slow.ll")
LONG_START = "; a header that every module shares\n" * 4000  # more than HAProxy's buffer
CRASH = {"passes": "trigger-crash-module"}
numbers = itertools.count()


def new_module(start=""):
    return f"{start}define i32 @f() {{\n  ret i32 {next(numbers)}\n}}\n".encode()


def node_of(result):
    return result["url"].split("/")[2]


class Cluster:
    """Takes the calls that tests make of a Daemon."""

    request, post_json, upload, client = Daemon.request, Daemon.post_json, Daemon.upload, Daemon.client
    put_file = Daemon.put_file

    def __init__(self, stack, *flags):
        self.stack, self.flags, self.nodes = stack, flags, {}
        self.front = Front(stack)
        self.url = self.front.url
        self.join("a", "b", "c")

    def join(self, *names):
        for name in names:
            flags = ("--node", name, "--workers", "1", "--trusted-proxy", "127.0.0.1", *self.flags)
            self.nodes[name] = self.stack.enter_context(Daemon(*flags))
        self.front.serve([f"{name} {node.address} id {i}" for i, (name, node) in enumerate(self.nodes.items(), 1)])
        wait_until(lambda: self.states() == dict.fromkeys(self.nodes, "up"), "all nodes are up")

    def states(self):
        return {node["name"]: node["state"] for node in self.request("/v1/nodes").json["nodes"]}

    def await_state(self, name, state):
        wait_until(lambda: self.states()[name] == state, f"node {name} is {state}")

    def total(self, metric):
        return sum(node.metric(metric) for node in self.nodes.values())

    def compile_all(self, modules):
        with ThreadPoolExecutor(4) as pool:
            return list(pool.map(self.front.compile, modules))


class ClusterTest(unittest.TestCase):
    def new_cluster(self, *flags):
        return Cluster(self.enterContext(ExitStack()), *flags)

    def scratch(self):
        return Path(self.enterContext(tempfile.TemporaryDirectory(prefix="irmill-test-")))

    def succeed(self, cluster, *arguments, **options):
        done = cluster.client(*arguments, **options)
        self.assertEqual(done.returncode, 0, done.stderr.decode())
        return done

    def assert_refused(self, reply, status, code, words=""):
        self.assertEqual((reply.status, reply.json["error"]["code"]), (status, code))
        self.assertIn(words, reply.json["error"]["message"])

    def assert_fair(self, results, names):
        shares = collections.Counter(map(node_of, results))
        for name in names:
            self.assertTrue(0.6 < shares[name] * len(names) / len(results) < 1.4, shares)


class Hits(ClusterTest):
    def test_a_second_pass_hits_and_a_joining_node_moves_little(self):
        cluster = self.new_cluster()
        modules = [new_module() for _ in range(300)]
        first = cluster.compile_all(modules)
        self.assertEqual({(result["status"], result["cached"]) for result in first}, {("ok", False)})
        self.assert_fair(first, "abc")
        self.assertGreaterEqual(sum(result["cached"] for result in cluster.compile_all(modules)), 0.95 * 300)
        links = {cluster.post_json("/v1/links", {"ir": f"; {i}"}).json["id"]: f"; {i}" for i in range(20)}
        self.assertEqual({link.split(".")[0] for link in links}, set("abc"))

        cluster.join("d")
        # One at a time: only d has to compile, so requests would gather there and spill over to the others.
        third = list(map(cluster.front.compile, modules))
        self.assertGreaterEqual(sum(result["cached"] for result in third), 0.65 * 300)
        self.assert_fair(third, "abcd")
        for link, text in links.items():
            self.assertEqual(cluster.request(f"/v1/links/{link}").json, {"ir": text})
        for result in first[:10]:
            self.assertEqual(cluster.request(result["url"]).json["key"], result["key"])


class OneAddress(ClusterTest):
    @classmethod
    def setUpClass(cls):
        cls.cluster = Cluster(cls.enterClassContext(ExitStack()), "--allow-origin", "https://tools.example")

    def crash_on(self, name):
        return self.cluster.request(f"/nodes/{name}/v1/compile?passes={CRASH['passes']}", body=new_module()).json

    def test_curl_the_client_and_a_digest_meet_on_one_node(self):
        for padding in (0, 1, 10, 100, 20_000, 70_000, 98_000):
            module = new_module(f";{'x' * padding}\n")
            digest = sha256(module).hexdigest()
            self.assertFalse(self.cluster.upload(module).json["cached"])
            self.assertTrue(json.loads(self.succeed(self.cluster, "compile", "--json", stdin=module).stdout)["cached"])
            self.assertTrue(self.cluster.upload(b"", input_sha256=digest).json["cached"])
            self.assertTrue(self.cluster.post_json("/v1/compile", {"input_sha256": digest}).json["cached"])

    def test_the_back_ends_of_a_link_spread_over_the_nodes(self):
        folder, link = self.scratch(), "clang-22 -O2 -flto=thin -fuse-ld=lld -shared *.o"
        for i in range(24):
            callee = f"f{(i + 1) % 24}"
            (folder / f"{i}.c").write_text(f"int {callee}(int);\nint f{i}(int x) {{ return {callee}(x); }}\n")
        before = [node.metric("irmill_jobs_total") for node in self.cluster.nodes.values()]
        subprocess.run(f"clang-22 -O2 -flto=thin -c *.c; {link} -o own; "
                       f"{link} -fthinlto-distributor={BUILD}/irmill-dtlto",
                       shell=True, cwd=folder, check=True, env=clean_environment(IRMILL_SERVER=self.cluster.url))
        self.assertTrue((folder / "a.out").read_bytes() == (folder / "own").read_bytes())
        jobs = [node.metric("irmill_jobs_total") - old for node, old in zip(self.cluster.nodes.values(), before)]
        self.assertEqual((sum(jobs), min(jobs) > 0), (24, True))

    def test_the_client_uploads_a_file_to_each_node_that_wants_it(self):
        folder = self.scratch()
        (folder / "library.ll").write_text("@from_library = global i8 1\n")
        results = [json.loads(self.succeed(self.cluster, "compile", "--json", "--with", folder / "library.ll",
                                           stdin=new_module()).stdout) for _ in range(12)]
        self.assertGreater(len(set(map(node_of, results))), 1)
        for result in results:
            self.assertIn("@from_library", result["output"]["text"])

    def test_modules_with_a_long_start_spread_and_hit(self):
        for start in (lambda _: LONG_START[:20_016], lambda i: LONG_START + " " * i):
            modules = [new_module(start(i)) for i in range(90)]
            self.assert_fair([self.cluster.front.compile(module) for module in modules], "abc")
            for module in modules[:5]:
                self.assertTrue(self.cluster.upload(module, "-H", f"X-Padding: {'x' * 9000}").json["cached"])

    def test_the_route_header_wins_over_the_body(self):
        results = [self.cluster.upload(new_module(), "-H", "Irmill-Route: same").json for _ in range(8)]
        self.assertEqual(len(set(map(node_of, results))), 1)

    def test_a_crowd_spills_over_and_leaving_cancels_its_jobs(self):
        cancelled = self.cluster.total("irmill_jobs_cancelled_total")
        with ExitStack() as crowd:
            for _ in range(16):
                crowd.enter_context(self.cluster.front.sending(SLOW, emit="asm", cache="bypass"))
            wait_until(lambda: self.cluster.total("irmill_requests_waiting") == 16, "all requests wait")
            self.assertGreater(self.cluster.total("irmill_jobs_running"), 1)
        wait_until(lambda: self.cluster.total("irmill_jobs_cancelled_total") == cancelled + 16, "all are cancelled")

    def test_a_crash_runs_once(self):
        before = self.cluster.total('irmill_jobs_total{status="crash"}')
        self.assertEqual(self.cluster.upload(new_module(), **CRASH).status, 422)
        self.assertEqual(self.cluster.total('irmill_jobs_total{status="crash"}'), before + 1)

    def test_ids_find_their_node(self):
        for name in "abc":
            crash = self.crash_on(name)["crash"]["id"]
            self.assertEqual(self.cluster.request(f"/v1/crashes/{crash}").json["id"], crash)
            for reply in (
                self.cluster.post_json("/v1/reductions", {"crash": crash, "budget_ms": 1}),
                self.cluster.request(f"/v1/reductions?budget_ms=1&crash={crash}", body=b""),
            ):
                self.assertEqual((reply.status, node_of(reply.json)), (202, name))
                self.assertEqual(self.cluster.request(f"/v1/reductions/{reply.json['id']}", "-X", "DELETE").status, 200)

    def test_files_reach_the_node_that_asks_and_artifacts_come_from_it(self):
        nodes = set()
        for i in range(40):
            module, content = new_module(), f"define void @linked{i}() {{\n  ret void\n}}\n".encode()
            fields = {"file": f"lib.ll:{sha256(content).hexdigest()}", "with": "lib.ll", "passes": "dot-cfg"}
            node = self.cluster.upload(module, **fields).json["error"]["node"]
            self.assertEqual(node_of(self.cluster.put_file(content, query=f"?node={node}").json), node)
            result = self.cluster.upload(module, **fields).json
            self.assertIn(f"@linked{i}", result["output"]["text"])
            self.assertIn(f"linked{i}".encode(), self.cluster.request(result["artifacts"][1]["url"]).body)
            nodes.add(node)
            if len(nodes) == 3:
                break
        self.assertEqual(nodes, set("abc"))
        self.assert_refused(self.cluster.put_file(b"", query="?node=z"), 404, "unknown_node", "has no node z")

    def test_the_client_uploads_a_file_larger_than_the_front_buffers(self):
        library = self.scratch() / "lib.ll"
        library.write_text(LONG_START + "define void @linked() {\n  ret void\n}\n")
        for _ in range(6):
            done = self.succeed(self.cluster, "compile", "--with", library, stdin=new_module())
            self.assertIn(b"@linked", done.stdout)

    def test_replay_reduce_and_trace(self):
        crashes = [self.crash_on(name)["crash"]["id"] for name in "abc"]
        self.assertEqual(self.cluster.client("replay", *crashes).returncode, 3)
        self.assertIn(b"Reduced", self.succeed(self.cluster, "reduce", "--crash", crashes[1]).stderr)
        done = self.succeed(self.cluster, "reduce", "--passes", CRASH["passes"], "-", stdin=new_module())
        self.assertIn(b"Reduced", done.stderr)
        for _ in range(6):
            done = self.succeed(self.cluster, "compile", "--trace", "--passes", "function-attrs", stdin=new_module())
            self.assertIn(b"+define", done.stderr)

    def test_what_names_no_node_is_refused_in_json(self):
        for path in ("/nodes/z/v1/info", "/v1/links/z.1", "/v1/crashes/z.1/input", "/v1/reductions/z.1"):
            self.assert_refused(self.cluster.request(path), 404, "unknown_node", "has no node z")
        self.assert_refused(self.cluster.request("/nodes/%22%5C%FF/v1/info"), 404, "unknown_node", '"\\')
        self.assert_refused(self.cluster.post_json("/v1/reductions", {"crash": "z.1"}), 404, "unknown_node")
        self.assert_refused(self.cluster.request("/v1/crashes/nonsense"), 404, "unknown_crash")
        self.assert_refused(self.cluster.request("/v1/results/" + "0" * 64), 400, "node_required")

    def test_host_origin_and_the_playground(self):
        for path in ("/", "/nodes/b/", "/v1/nodes"):
            self.assertEqual(self.cluster.request(path, "-H", f"Origin: {self.cluster.url}").status, 200)
            self.assert_refused(self.cluster.request(path, "-H", "Origin: http://x.example"), 403, "forbidden_origin")
            self.assert_refused(self.cluster.request(path, "-H", "Host: x.example"), 403, "forbidden_host")
            allowed = self.cluster.request(path, "-H", "Origin: https://tools.example")
            self.assertEqual(allowed.headers["access-control-allow-origin"], "https://tools.example")
        self.assertIn("text/html", self.cluster.request("/").headers["content-type"])

    def test_a_client_cannot_name_its_own_address(self):
        seen = []

        class Node(BaseHTTPRequestHandler):
            def do_GET(self):
                seen.extend(self.headers.get_all("X-Forwarded-For", []))
                self.send_response_only(204)
                self.end_headers()

        node = self.enterContext(ThreadingHTTPServer(("127.0.0.1", 0), Node))
        threading.Thread(target=node.serve_forever, args=[0.01]).start()
        self.addCleanup(node.shutdown)
        front = Front(self.enterContext(ExitStack()))
        front.serve([f"a 127.0.0.1:{node.server_port} id 1"])
        curl(front.url, "-H", "X-Forwarded-For: 192.0.2.7", "-H", "X-Forwarded-For: 192.0.2.8")
        self.assertEqual(seen, ["127.0.0.1"])

        front.serve([f"a 127.0.0.1:{node.server_port} id 1"], IRMILL_INGRESS="192.0.2.0/24 127.0.0.2")
        for source, claim in ("127.0.0.2", "192.0.2.7, 2001:db8::1"), ("127.0.0.2", ""), ("127.0.0.1", "192.0.2.7"):
            curl(front.url, "--interface", source, "-H", f"X-Forwarded-For: {claim}")
        self.assertEqual(seen[1:], ["2001:db8::1", "127.0.0.2", "127.0.0.1"])

    @unittest.skipIf(os.getuid(), "only root can become another user")
    def test_under_debians_service_the_front_gives_up_root(self):
        front = Front(self.enterContext(ExitStack()))
        pid = front.serve([f"a {self.cluster.nodes['a'].address} id 1"], PIDFILE="/run/haproxy.pid")
        self.assertEqual(curl(f"{front.url}/v1/nodes").status, 200)
        self.assertRegex(Path(f"/proc/{pid}/status").read_text(), rf"Uid:(\t{pwd.getpwnam('haproxy').pw_uid}){{4}}")

    def test_jobs_are_listed_and_cancelled_across_nodes(self):
        def jobs():
            return json.loads(self.succeed(self.cluster, "jobs", "--json").stdout)["jobs"]

        with ThreadPoolExecutor(2) as pool:
            slow = [pool.submit(self.cluster.request, f"/nodes/{node}/v1/compile?emit=asm", body=SLOW) for node in "bc"]
            wait_until(lambda: sorted(job["id"][0] for job in jobs()) == ["b", "c"], "both jobs are listed")
            for job in jobs():
                self.succeed(self.cluster, "jobs", "--cancel", job["id"])
            self.assertEqual([reply.result().status for reply in slow], [409, 409])


class Outages(ClusterTest):
    def under_load(self, send, disturb):
        """Four threads send until `disturb` has returned. Returns what `send` did."""
        over = threading.Event()

        def repeat():
            return [send(i) for i in itertools.takewhile(lambda _: not over.is_set(), range(5000))]

        with ThreadPoolExecutor(4) as pool:
            threads = [pool.submit(repeat) for _ in range(4)]
            try:
                disturb()
            finally:
                over.set()
        return [outcome for thread in threads for outcome in thread.result()]

    def test_killing_a_node_fails_no_request_of_the_client(self):
        cluster = self.new_cluster()
        victim = cluster.nodes["b"]

        def send(i):
            noise = "".join(f"; {sha256(b'%d' % n).hexdigest()}\n" for n in range(i % 2 * 6000))  # too big to retry
            done = cluster.client("compile", stdin=new_module(noise))
            return done.returncode, done.stderr

        def kill():
            wait_until(lambda: victim.metric("irmill_jobs_total") >= 5, "the node is at work")
            victim.freeze()  # so that requests are sure to be in flight
            threading.Event().wait(0.5)
            victim.kill()
            cluster.await_state("b", "down")

        self.assertEqual(set(self.under_load(send, kill)), {(0, b"")})

    def test_the_requests_of_a_frozen_node_go_to_another(self):
        cluster = self.new_cluster()
        modules = (new_module() for _ in range(200))
        module = next(each for each in modules if node_of(cluster.front.compile(each)) == "b")
        cluster.nodes["b"].freeze()
        self.addCleanup(cluster.nodes["b"].process.send_signal, signal.SIGCONT)
        done = cluster.client("compile", "--json", "--deadline-ms=60000", stdin=module)
        self.assertEqual((done.returncode, cluster.states()["b"]), (0, "down"), done.stdout)
        self.assertNotEqual(node_of(json.loads(done.stdout)), "b")

    def test_draining_a_node_fails_nobody(self):
        cluster = self.new_cluster()
        node = cluster.nodes["b"]
        node.stop()
        node.flags += ("--drain-ms", "3000")
        node.start()
        cluster.await_state("b", "up")
        link = cluster.request("/nodes/b/v1/links", "--json", '{"ir": ""}').json["id"]

        def upgrade():
            wait_until(lambda: node.metric("irmill_jobs_total") >= 3, "the node is at work")
            with ThreadPoolExecutor(2) as pool:
                path = "/nodes/b/v1/compile?emit=asm&cache=bypass&timeout_ms=700"
                slow = [pool.submit(cluster.request, path, body=SLOW) for _ in range(2)]
                wait_until(lambda: node.metric("irmill_jobs_queued"), "a job is queued")
                node.process.terminate()
                cluster.await_state("b", "draining")
                self.assertEqual(cluster.request(f"/v1/links/{link}").status, 200)
                self.assertEqual([reply.result().json["status"] for reply in slow], ["timeout"] * 2)
            self.assertEqual(node.process.wait(60), 0)
            node.flags = node.flags[:-2]
            node.start()
            wait_until(lambda: node.metric("irmill_jobs_total"), "the node is at work again")

        statuses = self.under_load(lambda i: cluster.upload(new_module(LONG_START * 8 + " " * i)).status, upgrade)
        self.assertEqual(set(statuses), {200})

    def test_a_stopping_nodes_queue_moves_to_the_others(self):
        cluster = self.new_cluster()
        module = new_module()
        name = node_of(cluster.front.compile(module))
        node = cluster.nodes[name]
        with socket.create_connection(node.address.split(":")) as busy:
            head = f"POST /v1/compile?emit=asm HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(SLOW)}\r\n\r\n"
            busy.sendall(head.encode() + SLOW)
            wait_until(lambda: node.metric("irmill_jobs_running"), "the node is busy")
            with cluster.front.sending(module, cache="bypass") as queued:
                wait_until(lambda: node.metric("irmill_jobs_queued"), "the job is queued")
                node.process.terminate()
                reply = queued.getresponse()
                self.assertEqual((reply.status, json.load(reply)["status"]), (200, "ok"))
        self.assertEqual(node.process.wait(60), 0)

    def test_all_nodes_are_merged_and_one_that_is_down_is_named(self):
        cluster = self.new_cluster()
        crashes = [cluster.nodes[name].compile(new_module(), **CRASH)["crash"]["id"] for name in "bacc"]
        [group] = json.loads(self.succeed(cluster, "crashes", "--json").stdout)["groups"]
        self.assertEqual((group["count"], group["kept"], group["latest_id"]), (4, 4, crashes[-1]))
        self.assertEqual(group["first_seen"], cluster.request("/nodes/b/v1/crashes").json["groups"][0]["first_seen"])
        stats = json.loads(self.succeed(cluster, "stats", "--json").stdout)
        self.assertEqual((stats["jobs"]["crash"], [node["node"] for node in stats["nodes"]]), (4, list("abc")))

        cluster.nodes["c"].kill()
        for _ in ("before the health check notices", "after"):
            self.assert_refused(cluster.request(f"/v1/crashes/{crashes[-1]}"), 503, "node_down", "node c is down")
            cluster.await_state("c", "down")
        for command, figure in (("crashes", b"2 times"), ("stats", b"2 crash")):
            self.assertRegex(self.succeed(cluster, command).stdout, b"(?s)" + figure + b".*left out: node c\n")
            self.assertEqual(json.loads(self.succeed(cluster, command, "--json").stdout)["unreachable"], ["c"])

        for name in "ab":
            cluster.nodes[name].kill()
        wait_until(lambda: cluster.request("/healthz").status == 503, "the front has no node")
        self.assert_refused(cluster.upload(new_module()), 503, "node_down", "no node")


class MakeCluster(ClusterTest):
    def test_it_serves_until_it_is_interrupted(self):
        with socket.create_server(("127.0.0.1", 0)) as spare:
            address = f"127.0.0.1:{spare.getsockname()[1]}"
        command = [ROOT / "tools" / "cluster", BUILD, self.scratch(), "--workers", "1"]
        environment = clean_environment(IRMILL_FRONT=address)
        with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True) as script:
            try:
                said = "".join(script.stdout.readline() for _ in range(4))
                self.assertIn(f"The front is at http://{address}.", said)
                nodes = curl(f"http://{address}/v1/nodes").json["nodes"]
                self.assertEqual([node["name"] for node in nodes], list("abc"))
            finally:
                script.terminate()
        self.assertEqual(script.returncode, 0)
        for pid in re.findall(r"process (\d+)", said):
            self.assertFalse(Path("/proc", pid).exists())
        self.assertRaises(ConnectionError, curl, f"http://{address}/healthz")
