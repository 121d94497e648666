"""The client's flags, files and terminal, against a stand-in server that can also misbehave."""
import hashlib
import http.server
import json
import os
import pty
import re
import socket
import socketserver
import subprocess
import tempfile
import threading
import unittest
from contextlib import suppress
from pathlib import Path

from harness import BUILD, ROOT, clean_environment


def result(text, **members):
    return {"status": "ok", "output": {"text": text, "sha256": hashlib.sha256(text.encode()).hexdigest()}, **members}


def with_artifacts(*names):
    return 200, result("", artifacts=[{"name": name, **result(name)["output"]} for name in names])


class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.seen = (self.path, self.headers, self.rfile.read(int(self.headers["Content-Length"])))
        status, value = self.server.reply
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(value).encode())

    def do_PUT(self):
        self.server.uploads.append((self.path, self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(204)
        self.end_headers()

    def log_message(self, *_):
        pass


class BehaviourTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="irmill-test-")))
        self.server = self.serve(socketserver.TCPServer(("127.0.0.1", 0), Handler))
        self.url = f"http://127.0.0.1:{self.server.server_address[1]}"

    def serve(self, server):
        self.enterContext(server).reply = (200, result("output\n"))
        server.uploads = []
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        self.addCleanup(server.shutdown)
        return server

    def bound_socket(self):
        bound = self.enterContext(socket.socket())
        bound.bind(("127.0.0.1", 0))
        return bound, f"http://127.0.0.1:{bound.getsockname()[1]}"

    def expect(self, status, *arguments, out=subprocess.PIPE, err=subprocess.PIPE, before=(), **environment):
        environment = clean_environment(**{"IRMILL_SERVER": self.url, "TERM": "xterm", "NO_COLOR": "", **environment})
        command = [*before, BUILD / "irmill", *arguments]
        done = subprocess.run(
            command, input=b"module", stdout=out, stderr=err, cwd=self.folder, env=environment, timeout=60
        )
        self.assertEqual(done.returncode, status, done.stderr)
        return done

    def on_terminal(self, status, *arguments, **environment):
        screen, terminal = pty.openpty()
        self.expect(status, *arguments, out=terminal, err=terminal, **environment)
        os.close(terminal)
        shown = b""
        with suppress(OSError):  # how a terminal ends
            while piece := os.read(screen, 4096):
                shown += piece
        os.close(screen)
        return shown.decode()

    def test_flags_become_the_query_and_the_module_goes_raw(self):
        self.expect(0, "compile", "--llvm-args=-a=1", "--llvm-args", "-b", "--features=+avx2", "--verify-each", "-")
        path, headers, body = self.server.seen
        self.assertEqual(path, "/v1/compile?features=%2Bavx2&llvm_args=-a%3D1&llvm_args=-b&verify_each=true")
        self.assertEqual((body, headers["Irmill-Route"]), (b"module", hashlib.sha256(b"module").hexdigest()))

    def test_the_manual_and_help_list_the_same_commands_and_flags(self):
        _, *parts = re.split(r"(?m)^## (.*)\n", (ROOT / "docs/client.md").read_text())
        sections = zip(parts[::2], parts[1::2])
        flags = {title: set(re.findall(r"(?m)^\| `(?:-\w, )?(--[\w-]+)", text)) for title, text in sections}
        rows = (ROOT / "schema/request_fields.c").read_text().split("{FIELD(")[1:]
        fields = [row.split(",")[0] for row in rows if ".only_for" not in row and ".has_no_flag" not in row]
        singular = {"files": "file", "plugins": "plugin"}
        for name in "run", "check", "reduce", "diff", "sweep":
            flags[f"irmill {name}"] |= {f"--{singular.get(field, field).replace('_', '-')}" for field in fields}
        flags["irmill reduce"] |= flags["irmill check"] - {"--jobs", "--junit"}
        commands = re.findall(r"(?m)^  (\w+)  ", self.expect(0, "--help").stdout.decode())
        self.assertEqual(commands, re.findall(r"irmill (\w+)", " ".join(flags)))
        for name in set(commands) - {"cc", "opt", "llc"}:  # whose arguments are those of other tools
            listed = set(re.findall(r"(?m)^  (?:-\w, )?(--[\w-]+)", self.expect(0, name, "--help").stdout.decode()))
            self.assertEqual(listed, flags[f"irmill {name}"] | flags["Flags of every command"], name)

    def test_mistakes_are_named_before_anything_is_sent(self):
        (self.folder / "a.ll").write_text("precious")
        (self.folder / "empty").mkdir()
        for status, arguments, message in (
            (2, "", "Usage:"),
            (2, "complie", "did you mean 'compile'?"),
            (2, "compile --pases=sroa", "did you mean '--passes'?"),
            (2, "a.ll", "as in `irmill compile FILE`"),
            (2, "compile -O2", "--passes 'default<O2>' optimises"),
            (2, "compile -c", "--emit obj"),
            (2, "compile a.ll --emit asm -o ./a.ll", "overwritten by its own output"),
            (1, "compile missing.ll -o a.o", "'a.o' gets IR as text; did you mean --emit obj?"),
            (2, "compile --emit ojb", "did you mean 'obj'?"),
            (2, "compile --timeout-ms 1s", "whole number"),
            (2, "compile --cpu", "--cpu"),
            (2, "compile --cpu sm_80 --cpu=sm_90", "--cpu can be given once, but is both 'sm_80' and 'sm_90'"),
            (2, "compile -o a --output b", "--output can be given once"),
            (2, "compile -j2 --jobs 3", "--jobs can be given once"),
            (2, "compile --server unix:", "not a server's address"),
            (2, "compile a.ll b.ll -o out", "--out-dir"),
            (2, "compile a.ll a.bc --out-dir out", "would both be written to 'out/a.ll'"),
            (2, "compile a.ll --out-dir .", "overwritten by its own output"),
            (2, "stats now", "takes only options"),
            (1, "compile missing.ll", "cannot read 'missing.ll': No such file"),
            (2, "compile a.ll b/a.ll --out-dir b", "'b/a.ll' would be overwritten by the output of 'a.ll'"),
            (1, "compile empty", "'empty' holds no .ll, .bc or .mir file"),
            (1, "compile a.ll --file missing.prof", "cannot read 'missing.prof'"),
            (2, "compile a.ll --artifacts a.ll/x", "cannot create 'a.ll/x'"),
        ):
            self.assertIn(message, self.expect(status, *arguments.split()).stderr.decode())
        self.assertFalse(hasattr(self.server, "seen"))

    def test_no_flag_of_any_command_drops_a_value(self):
        commands = set(re.findall(r"(?m)^  (\w+)  ", self.expect(0, "--help").stdout.decode())) - {"cc", "opt", "llc"}
        refused = set()
        for name in commands:
            for entry in re.split(r"\n(?=  -)", self.expect(0, name, "--help").stdout.decode()):
                flag = re.match(r"  (?:-\w, )?(--[\w-]+) \S", entry)
                if flag and "may be repeated" not in " ".join(entry.split()):
                    done = self.expect(2, name, f"{flag[1]}=1", f"{flag[1]}=2")
                    self.assertIn(f"{flag[1]} can be given once", done.stderr.decode())
                    refused.add(f"{name} {flag[1]}")
        self.assertLessEqual({"compile --llvm", "reduce --cpu", "replay --llvm", "stats --server"}, refused)

    def test_saying_the_same_twice_is_no_mistake(self):
        self.expect(0, "compile", *["--cpu=znver4", "-j1", "--verify-each", "--server", self.url] * 2)
        self.assertEqual(self.server.seen[0], "/v1/compile?cpu=znver4&verify_each=true")

    def test_an_artifacts_name_never_leads_outside_its_folder(self):
        self.server.reply = with_artifacts("../up", f"{self.folder}/whole", "a/../../../b/c", "-")
        self.expect(0, "compile", "--artifacts", "in/side")
        saved = {str(path.relative_to(self.folder / "in/side")) for path in self.folder.rglob("*") if path.is_file()}
        self.assertEqual(saved, {"up", f"{self.folder}/whole"[1:], "b/c", "-"})

        (self.folder / "in/side/folder").symlink_to(self.folder)
        (self.folder / "in/side/file").symlink_to(self.folder / "outside")
        for status, names, message in ((2, ["folder/outside"], "symbolic link"), (2, ["file"], "symbolic link"),
                                       (2, ["../x", "/x"], "both be saved"), (4, [".."], "that of a folder")):
            self.server.reply = with_artifacts(*names)
            self.assertIn(message, self.expect(status, "compile", "--artifacts", "in/side").stderr.decode())
        self.assertEqual(os.listdir(self.folder), ["in"])

    def test_only_what_the_server_lacks_is_uploaded_and_not_for_ever(self):
        for name in ("had", "lacked"):
            (self.folder / name).write_text(name)
        digest = hashlib.sha256(b"lacked").hexdigest()
        self.server.reply = (404, {"error": {"code": "missing_files", "message": "", "missing": [digest], "node": "b"}})
        self.assertIn(b"still lacks", self.expect(4, "compile", "--file=had", "--with=lacked").stderr)
        self.assertEqual(self.server.uploads, [(f"/v1/files/{digest}?node=b", b"lacked")] * 4)

    def test_a_drop_in_sends_and_writes_only_what_its_command_line_names(self):
        for name in ("secret", "profile"):
            (self.folder / name).write_text(name)
        (self.folder / "link.dot").symlink_to("secret")
        (self.folder / "sub").mkdir()
        command = ("opt", "-profile-file=profile", "-cfg-dot-filename-prefix=sub/g", "-ir-dump-directory=sub")
        self.server.reply = (200, result("", reports={"files_not_found": ["secret"]}))
        self.assertIn(b"reads 'secret', which", self.expect(1, *command, IRMILL_FALLBACK="0").stderr)
        self.assertNotIn("secret", self.server.seen[0])
        for name in ("Makefile", "profile", "link.dot", "../a.dot", f"{self.folder}/a.dot", "sub/a.dot", "sub/g/a.dot",
                     "sub/g.sh", "sub/a/b.ll"):
            self.server.reply = with_artifacts("fine.dot", name)
            self.assertIn(f"writes '{name}', which", self.expect(1, *command, IRMILL_FALLBACK="0").stderr.decode())
        self.assertEqual({path.name for path in self.folder.rglob("*")}, {"secret", "profile", "link.dot", "sub"})

    def test_bad_replies_are_no_answer_and_write_nothing(self):
        for reply, message in (
            ((200, {"status": "ok", "output": {"text": "changed", "sha256": "0" * 64}}), b"does not match its digest"),
            ((200, {}), b"not the result of a job"),
            ((502, "bad gateway"), b"HTTP 502"),
            ((503, {"error": {"code": "busy", "message": "the queue is full"}}), b"the queue is full"),
        ):
            self.server.reply = reply
            self.assertIn(message, self.expect(4, "compile", "-o", "out").stderr)
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_an_absent_or_silent_server_is_no_answer(self):
        bound, url = self.bound_socket()
        self.assertIn(b"start a server", self.expect(4, "stats", "--server", url).stderr)
        bound.listen()
        self.assertIn(b"timed out", self.expect(4, "stats", "--server", url, "--deadline-ms=50").stderr)

    def test_local_servers_are_reached_without_the_proxy(self):
        self.serve(socketserver.UnixStreamServer(str(self.folder / "socket"), Handler))
        _, proxy = self.bound_socket()
        for server in (self.url + "/", self.url.replace("http://127.0.0.1", "localhost"), "unix:socket"):
            done = self.expect(0, "compile", "--server", server, http_proxy=proxy, no_proxy="", NO_PROXY="")
            self.assertEqual(done.stdout, b"output\n")

    def test_links_and_permissions_survive(self):
        link, target = self.folder / "link", self.folder / "target"
        link.symlink_to("target")
        self.expect(0, "compile", "-o", "link")
        self.assertEqual(target.read_text(), "output\n")
        target.chmod(0o640)
        self.expect(0, "compile", "-o", "link")
        self.assertEqual((link.is_symlink(), target.stat().st_mode & 0o777), (True, 0o640))

    def test_fifos_and_descriptors_are_written_in_place(self):
        os.mkfifo(self.folder / "fifo")
        with open(os.open(self.folder / "fifo", os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
            self.expect(0, "compile", "-o", "fifo")
            self.assertEqual(reader.read(), b"output\n")
        with (self.folder / "log").open("ab", buffering=0) as log:
            log.write(b"before\n")
            self.expect(0, "compile", "-o", "/dev/fd/1", out=log)
        self.assertEqual((self.folder / "log").read_text(), "before\noutput\n")

    def test_a_failed_write_leaves_the_old_file_and_nothing_else(self):
        (self.folder / "out").write_text("old")
        done = self.expect(2, "compile", "-o", "out", before=("prlimit", "--fsize=3"))
        self.assertIn(b"cannot write 'out'", done.stderr)
        self.assertEqual([(path.name, path.read_text()) for path in self.folder.iterdir()], [("out", "old")])
        with open("/dev/full", "wb") as full:
            self.assertIn(b"No space left", self.expect(2, "compile", out=full).stderr)

    def test_a_jobs_stdout_never_mixes_with_the_output(self):
        self.server.reply = (200, result("output\n", stdout="printed\n"))
        done = self.expect(0, "compile")
        self.assertEqual((done.stdout, done.stderr), (b"output\n", b"printed\n"))
        self.assertEqual(self.expect(0, "compile", "-o", "out").stdout, b"printed\n")

    def test_a_terminal_gets_colour_but_no_binary_and_no_control_characters(self):
        text = "\x1b[2J\x9b\r."
        warning = {"severity": "warning", "message": text, "file": text, "function": text, "hint": text}
        self.server.reply = (200, result(text, stderr=text, diagnostics=[warning]))
        self.assertIn("\x1b[1;35mwarning: ", self.on_terminal(0, "compile"))
        plain = self.on_terminal(0, "compile", NO_COLOR="1")
        self.assertEqual(plain.count("<U+001B>[2J<U+009B><U+000D>"), 7)
        self.assertNotIn("\x1b", plain)
        self.assertEqual(self.expect(0, "compile").stdout, text.encode())
        self.assertEqual(self.on_terminal(0, "compile", "-o", "/dev/fd/1", NO_COLOR="1"), plain)
        for output in ("-", "/dev/stdout"):
            self.assertIn("binary", self.on_terminal(2, "compile", "--emit=obj", "-o", output))
