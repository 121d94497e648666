"""The client as a build needs it: small uploads, retries, a private daemon, and many files at once."""
import fcntl
import os
import pty
import signal
import socket
import subprocess

from harness import BUILD, ROOT, Daemon, DaemonTest, clean_environment, read_input, stock, wait_until
from relay import Relay

LOOP = read_input("loop.ll")
KERNEL = ROOT / "examples" / "saxpy.amdgpu.ll"


class Uploads(DaemonTest):
    def test_a_large_module_is_asked_for_by_digest_and_then_compressed(self):
        module = LOOP + b"; padding\n" * 50000
        with Relay(self.daemon) as relay:
            outputs = [self.daemon.client("compile", "-", stdin=module, IRMILL_SERVER=relay.url).stdout for _ in "12"]
        self.assertEqual(outputs, [self.daemon.output(module)] * 2)
        self.assertEqual(["input_sha256" in seen["path"] for seen in relay.seen], [True, False, True])
        self.assertLess(len(relay.seen[1]["body"]), 2000)
        self.assertEqual(stock("zstd", "-d", stdin=relay.seen[1]["body"]), module)

    def test_the_limit_counts_unpacked_bytes(self):
        packed = ("-H", "Content-Encoding: zstd")
        with Daemon("--max-body-size", "1M") as daemon:
            for size, status in (1 << 20, 200), ((1 << 20) + 1, 413), (200 << 20, 413):
                self.assertEqual(daemon.upload(stock("zstd", "-1", stdin=b" " * size), *packed).status, status)
            whole = stock("zstd", stdin=LOOP)
            self.assertEqual(daemon.upload(whole + stock("zstd", stdin=b"\n"), *packed).status, 200)
            for damaged in whole[:-9], LOOP:
                self.assertEqual(daemon.upload(damaged, *packed).json["error"]["code"], "invalid_encoding")

    def test_retries_honour_retry_after(self):
        with Relay(self.daemon, ["drop", 502, 503]) as relay:
            done = self.daemon.client("compile", "-", stdin=LOOP, IRMILL_SERVER=relay.url)
        self.assertEqual((done.returncode, done.stdout, done.stderr), (0, self.daemon.output(LOOP), b""))
        self.assertGreaterEqual(relay.seen[3]["time"] - relay.seen[2]["time"], 1)

    def test_a_retry_after_in_the_past_is_no_wait(self):
        for user in "//", "//someone@":  # the second goes through libcurl
            with Relay(self.daemon, [429]) as relay:
                done = self.daemon.client("compile", "-", stdin=LOOP, IRMILL_SERVER=relay.url.replace("//", user))
            self.assertEqual((done.returncode, len(relay.seen)), (0, 2))

    def test_both_ways_to_a_server_take_whole_replies_only(self):
        module = LOOP + b"; padding\n" * 9000  # asked for by digest first, so a second call follows
        cases = ([None, "cut"], 0), (["unsized", "unsized"], 0), ([None, "damage"], 4), ([None, "drop"], 0)
        for way, (user, through_libcurl) in enumerate((("", False), ("someone@", True))):
            for number, (faults, status) in enumerate(cases):
                with self.subTest(user=user, faults=faults), Relay(self.daemon, faults) as relay:
                    name, loaded = f"{way}.{number}.ll", self.scratch()
                    done = self.daemon.client("compile", "--name", name, "-", stdin=module, LD_DEBUG="files",
                                              LD_DEBUG_OUTPUT=str(loaded / "log"),
                                              IRMILL_SERVER=relay.url.replace("//", "//" + user))
                    self.assertEqual(done.returncode, status, done.stderr)
                    self.assertEqual(done.stdout, b"" if status else self.daemon.output(module, name=name))
                    self.assertEqual("libcurl" in next(loaded.iterdir()).read_text(), through_libcurl)

    def test_localhost_and_a_long_reply(self):
        module = b'@text = constant [3000000 x i8] c"%s"\n' % (b"x" * 3000000)
        server = self.daemon.url.replace("127.0.0.1", "localhost")
        done = self.daemon.client("compile", stdin=module, IRMILL_SERVER=server)
        self.assertEqual(done.stdout, self.daemon.output(module))

    def test_accepting_both_forms_loses_nothing(self):
        both = ("-H", "Accept: application/json, application/octet-stream")
        bare, whole = self.daemon.upload(LOOP, *both), self.daemon.compile(LOOP)
        self.assertEqual((bare.body.decode(), bare.headers["irmill-sha256"], bare.headers["irmill-llvm-version"]),
                         (whole["output"]["text"], whole["output"]["sha256"], whole["llvm_version"]))
        for module, fields in ((LOOP, {"passes": "print<loops>"}), (LOOP, {"passes": "sroa", "trace": "true"}),
                               (LOOP, {"passes": "default<O2>", "remarks": ".*"}), (b"nonsense", {}),
                               (KERNEL.read_bytes(), {"emit": "obj", "cpu": "gfx90a"})):
            self.assertEqual(self.daemon.upload(module, *both, **fields).headers["content-type"], "application/json")

    def test_retries_end(self):
        for settings, tries in ({"IRMILL_RETRIES": "2"}, 3), ({"IRMILL_RETRIES": "0"}, 1):
            with Relay(self.daemon, [502] * 9) as relay:
                done = self.daemon.client("compile", "-", stdin=LOOP, IRMILL_SERVER=relay.url, **settings)
            self.assertEqual((done.returncode, len(relay.seen)), (4, tries))
        with Relay(self.daemon, [503] * 9) as relay:
            done = self.daemon.client("compile", "--deadline-ms", "900", "-", stdin=LOOP, IRMILL_SERVER=relay.url)
        self.assertEqual((done.returncode, len(relay.seen)), (4, 1))

    def test_a_miss_is_explained(self):
        def explain(*flags):
            return self.daemon.client("compile", "--explain-key", *flags, KERNEL).stdout.decode().splitlines()

        result = self.daemon.compile(KERNEL.read_bytes(), name=str(KERNEL), passes="sroa")
        hit, miss = explain("--passes", "sroa"), explain("--passes", "gvn", "--timeout-ms", "5")
        differing = [line.split() for line in hit if line not in miss]
        self.assertEqual(differing, [["key", result["key"]], ["cached", "true"], ["passes", "sroa"]])
        self.assertIn(result["key"], self.daemon.client("compile", "--passes", "sroa", KERNEL,
                                                        IRMILL_EXPLAIN_KEY="1").stderr.decode())


class Batches(DaemonTest):
    def inputs(self, count):
        folder = self.scratch()
        for number in range(count):
            (folder / f"m{number}.ll").write_text("nonsense" if number == 3 else f"@g = global i32 {number}\n")
        return folder, sorted(path.name for path in folder.iterdir())

    def test_many_files_share_connections_and_go_on_after_a_failure(self):
        folder, names = self.inputs(20)
        with Relay(self.daemon) as relay:
            done = self.daemon.client("compile", "-j3", *names, "--out-dir", "out", cwd=folder, IRMILL_SERVER=relay.url)
        self.assertEqual(done.returncode, 1)
        self.assertRegex(done.stderr.decode(), r"(?s)^m3.ll:1:1: error.*\nirmill: 19 succeeded, 1 failed; \d from")
        for number in set(range(20)) - {3}:
            self.assertIn(f"global i32 {number}\n", (folder / "out" / f"m{number}.ll").read_text())
        self.assertLessEqual(len({seen["client_address"] for seen in relay.seen}), 3)

    def test_a_terminal_gets_a_progress_bar(self):
        folder, names = self.inputs(3)
        screen, terminal = pty.openpty()
        environment = clean_environment(IRMILL_SERVER=self.daemon.url, TERM="xterm")
        command = [BUILD / "irmill", "compile", "-j", "2", *names, "--out-dir", "out"]
        subprocess.run(command, cwd=folder, env=environment, stderr=terminal, check=True, timeout=60)
        self.assertRegex(os.read(screen, 9999), rb"\[#{20}\.{10}\] 2 of 3.*\x1b\[Kirmill: 3 succeeded")
        os.close(screen)
        os.close(terminal)

    def test_one_module_for_several_gpus(self):
        folder = self.scratch()
        flags = ["compile", "--emit", "hsaco", "--cpu", "gfx90a,gfx942"]
        self.daemon.client(*flags, "-o", "k.hsaco", stdin=KERNEL.read_bytes(), cwd=folder)
        self.daemon.client(*flags, KERNEL, "--out-dir", ".", cwd=folder)
        for cpu in "gfx90a", "gfx942":
            for stem in "k", "saxpy.amdgpu":
                self.assertIn(f"amdhsa--{cpu}".encode(), (folder / f"{stem}.{cpu}.hsaco").read_bytes())


class PrivateDaemon(DaemonTest):
    def setUp(self):
        # Binding fails if a server has the default port, which these clients would then use.
        try:
            self.enterContext(socket.socket()).bind(("127.0.0.1", 7417))
        except OSError:
            self.skipTest("the default port is in use")
        self.home = self.scratch()
        self.socket = self.home / "irmill" / "private.sock"
        self.addCleanup(self.stop_daemon)

    def start_client(self, pass_fds=(), **settings):
        folders = {"XDG_RUNTIME_DIR": str(self.home), "XDG_STATE_HOME": str(self.home)}
        environment = clean_environment(**{"IRMILL_AUTOSTART": "", **folders, **settings})
        return subprocess.Popen([BUILD / "irmill", "compile", KERNEL], env=environment, pass_fds=pass_fds,
                                stdout=subprocess.PIPE, stderr=subprocess.PIPE)

    def daemon_pid(self):
        with socket.socket(socket.AF_UNIX) as probe:
            if probe.connect_ex(str(self.socket)) == 0:
                return int.from_bytes(probe.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 4), "little")

    def stop_daemon(self):
        if pid := self.daemon_pid():
            os.kill(pid, signal.SIGTERM)
            wait_until(lambda: not self.socket.exists(), "the private daemon has stopped")

    def test_fifty_clients_get_one_daemon_that_holds_none_of_their_descriptors(self):
        reader, jobserver = os.pipe()
        clients = [self.start_client(pass_fds=[jobserver]) for _ in range(50)]
        os.close(jobserver)
        printed = [client.communicate(timeout=120) for client in clients]
        self.assertEqual({client.returncode for client in clients}, {0})
        self.assertRegex(b"".join(err for _, err in printed), rb"\Airmill: started a private server[^\n]*\n\Z")
        os.set_blocking(reader, False)
        self.assertEqual(os.read(reader, 1), b"")
        os.close(reader)
        self.assertEqual(os.readlink(f"/proc/{self.daemon_pid()}/cwd"), "/")

    def succeed(self, **settings):
        client = self.start_client(**settings)
        errors = client.communicate(timeout=120)[1]
        self.assertEqual(client.returncode, 0, errors)
        return errors

    def test_a_login_with_another_runtime_folder_finds_it(self):
        self.socket = self.home / "é\\" / "irmill" / "private.sock"
        self.succeed(XDG_RUNTIME_DIR=str(self.socket.parent.parent))
        log = (self.home / "irmill" / "private.log").read_bytes()
        self.assertEqual(self.succeed(XDG_RUNTIME_DIR="", XDG_CACHE_HOME=str(self.home / "cron")), b"")
        self.assertTrue((self.home / "irmill" / "private.log").read_bytes().startswith(log))

    def test_one_that_has_lost_its_socket_gives_way(self):
        self.succeed()
        first = self.daemon_pid()
        self.socket.unlink()
        self.assertIn(b"started a private server", self.succeed())
        self.assertNotEqual(self.daemon_pid(), first)

    def test_a_client_waits_for_one_that_is_on_its_way_out(self):
        (self.home / "irmill").mkdir()
        with (self.home / "irmill" / "private.db.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            client = self.start_client()
            with self.assertRaises(subprocess.TimeoutExpired):
                client.wait(0.5)
        errors = client.communicate(timeout=120)[1]
        self.assertEqual(client.returncode, 0, errors)

    def test_it_gets_no_credentials_and_no_settings_for_access(self):
        # Any server refuses this namespace, which travels with the token.
        client = self.start_client(IRMILL_TOKEN="a-secret", IRMILL_NAMESPACE="a/b", IRMILLD_TOKENS="/missing")
        errors = client.communicate(timeout=120)[1]
        self.assertEqual(client.returncode, 0, errors)
        with open(f"/proc/{self.daemon_pid()}/environ", "rb") as environment:
            self.assertNotIn(b"a-secret", environment.read())

    def test_it_exits_when_idle_and_is_started_again(self):
        for _ in range(2):
            client = self.start_client(IRMILLD_IDLE_EXIT_MS="500")
            self.assertIn(b"started a private server", client.communicate(timeout=120)[1])
            self.assertEqual(client.returncode, 0)
            wait_until(lambda: not self.socket.exists(), "it has exited")

    def test_it_can_be_turned_off_and_says_why_it_does_not_start(self):
        for settings, words in ({"IRMILL_AUTOSTART": "0"}, "no answer"), ({"IRMILLD_WORKERS": "0"}, "IRMILLD_WORKERS"):
            client = self.start_client(IRMILL_RETRIES="0", **settings)
            self.assertIn(words, client.communicate(timeout=120)[1].decode())
            self.assertEqual((client.returncode, self.daemon_pid()), (4, None))
