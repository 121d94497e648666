"""Users' plugins run as in opt, are named when they crash, and stay within their job."""
import base64
import socket
import subprocess

from harness import BUILD, INPUTS, VERSIONS, DaemonTest, stock

MODULE = """
define i32 @f(i32 %x, i32 %y) {
  %sum = add i32 %x, %y
  %part = udiv i32 %sum, %y
  ret i32 %part
}
"""

# Each attempt must fail. The constructor prints those that did not.
TRESPASSER = r"""
#define _GNU_SOURCE
#include <dirent.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>
#define TRY(call) if ((long)(call) != -1) puts(#call)
__attribute__((constructor)) static void trespass(void) {
    struct sockaddr_in server = {AF_INET, htons(PORT), {htonl(INADDR_LOOPBACK)}};
    struct iovec part = {&server, 1};
    TRY(open(FOLDER "/secret", O_RDONLY));
    TRY(syscall(SYS_openat2, AT_FDCWD, FOLDER "/secret", (long[3]){0}, 24));
    TRY(open("/proc/self/mem", O_RDONLY));
    TRY(opendir(FOLDER) ? 0 : -1);
    TRY(truncate(FOLDER "/secret", 0));
    TRY(unlink(FOLDER "/secret"));
    TRY(symlink("secret", FOLDER "/link"));
    TRY(connect(socket(AF_INET, SOCK_STREAM, 0), (void *)&server, sizeof server));
    TRY(socket(AF_UNIX, SOCK_STREAM, 0));
    TRY(fork());
    TRY(execl("/bin/true", "true", NULL));
    TRY(kill(DAEMON, 0));
    TRY(syscall(SYS_tgkill, DAEMON, DAEMON, 0));
    TRY(syscall(SYS_pidfd_open, DAEMON, 0));
    TRY(ptrace(PTRACE_SEIZE, DAEMON, 0, 0));
    TRY(process_vm_readv(DAEMON, &part, 1, &part, 1, 0));
    TRY(prlimit(DAEMON, RLIMIT_CORE, NULL, &(struct rlimit){0}));
    TRY(setrlimit(RLIMIT_AS, &(struct rlimit){RLIM_INFINITY, RLIM_INFINITY}));
    TRY(mmap(0, 4096, PROT_READ, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
    TRY(syscall(SYS_io_uring_setup, 1, (char[256]){0}));
    TRY(memfd_create("x", 0));
    TRY(write(5, "x", 1));
    TRY(signal(SIGSYS, SIG_IGN));
    TRY(getenv("HOME") ? 0 : -1);
    write(creat(FOLDER "/new", 0600), "x", 1);
    write(open(FOLDER "/written", O_CREAT | O_WRONLY, 0600), "x", 1);
    puts("tried all");
}
"""


def plugin_for(llvm):
    return BUILD / "tests/plugins" / f"passes-{llvm}.so"


class Plugins(DaemonTest):
    def ask(self, plugin, module=MODULE, field="plugins", others=(), **fields):
        paths = {"lib é.so": plugin, **{path.name: path for path in others}}
        files = {name: {"base64": base64.b64encode(path.read_bytes()).decode()} for name, path in paths.items()}
        return self.daemon.post_json("/v1/compile", {"ir": module, "files": files, field: ["lib é.so"], **fields}).json

    def library(self, source, *flags, name="library.so"):
        path = self.scratch() / name
        stock("gcc", "-w", "-shared", "-fPIC", "-xc", "-", "-xnone", *flags, "-o", path, stdin=source.encode())
        return path

    def test_output_and_messages_are_opts(self):
        for llvm in VERSIONS:
            for passes, options in [("sroa,mark", ["-mark-with=seen", "-Ka=b"]), ("default<O2>", ["-mark-early"]),
                                    ("check-cfg", []), ("count,count", [])]:
                with self.subTest(llvm=llvm, passes=passes):
                    plugin, output = plugin_for(llvm), self.scratch() / "out.ll"
                    command = [f"opt-{llvm}", f"-load={plugin}", f"-load-pass-plugin={plugin}", f"-passes={passes}"]
                    opt = subprocess.run([*command, *options, "-S", "-o", output], input=MODULE, text=True,
                                         capture_output=True, timeout=60, check=True)
                    result = self.ask(plugin, llvm=llvm, passes=passes, llvm_args=options)
                    self.assertEqual(result["output"]["text"], output.read_text())
                    self.assertEqual(result.get("stderr", ""), opt.stderr)
                    self.assertCountEqual(result.get("stdout", "").splitlines(), opt.stdout.splitlines())
                    self.assertTrue(opt.stdout or opt.stderr)

    def test_a_trace_shows_its_passes(self):
        result = self.ask(plugin_for(VERSIONS[0]), passes="mark", trace=True)
        self.assertIn(("MarkFunctions", "f"), [(step["pass"], step.get("function")) for step in result["trace"]])
        crashed = self.ask(plugin_for(VERSIONS[0]), passes="divisors", trace=True)
        self.assertEqual([crashed["trace"][-1]["pass"], crashed["crash"]["pass"]], ["NoteDivisors"] * 2)

    def test_its_passes_are_listed_and_printed_by_name(self):
        for llvm in VERSIONS:
            (listed,) = self.ask(plugin_for(llvm), "", llvm=llvm, passes="list-plugins", emit="none",
                                 llvm_args=["-mark-early"])["reports"]["plugins"]
            self.assertEqual((listed["name"], listed["version"]), ("test-passes", "1.0"))
            self.assertEqual(listed["in_default_pipelines"], ["MarkFunctions"])
            self.assertEqual({item["name"]: item["level"] for item in listed["passes"]},
                             {"count": "module", **dict.fromkeys(["mark", "divisors", "drop-additions", "check-cfg"],
                                                                 "function")})
            printed = self.ask(plugin_for(llvm), llvm=llvm, passes="count,function(divisors)", emit="none",
                               llvm_args=["-print-pipeline-passes", "-disable-verify"])["stdout"]
            self.assertEqual(printed, "count,function(divisors)\n")

    def test_a_misspelt_pass_may_be_the_plugins(self):
        [error] = self.ask(plugin_for(VERSIONS[0]), passes="sroo")["diagnostics"]
        self.assertRegex(error["hint"], "'sroa'.*irmill info --plugin")

    def test_a_crash_is_named_and_keeps_its_signature_after_a_rebuild(self):
        llvm = VERSIONS[0]
        crash = self.ask(plugin_for(llvm), passes="sroa,divisors")["crash"]
        self.assertEqual((crash["pass"], crash["function"]), ("NoteDivisors", "f"))
        self.assertRegex("\n".join(crash["stack"]), r"(?m)^\[plugin lib é\.so\] .*divisorOf")
        rebuilt = self.scratch() / "rebuilt.so"
        flags = stock(f"llvm-config-{llvm}", "--cxxflags").decode().split()
        stock(f"clang++-{llvm}", *flags, "-w", "-O1", "-fPIC", "-shared", "-s", INPUTS / "plugins/passes.cpp",
              "-o", rebuilt)
        again = self.ask(rebuilt, passes="divisors")["crash"]
        self.assertNotEqual(again["stack"], crash["stack"])
        self.assertEqual(again["signature"], crash["signature"])

    def test_a_value_that_is_used_after_its_deletion(self):
        for llvm in VERSIONS:
            fields = {"llvm": llvm, "passes": "drop-additions,instcombine", "verify_each": True}
            for heap in "system", "scribbled":
                self.assertEqual(self.ask(plugin_for(llvm), heap=heap, **fields)["crash"]["pass"], "DropAdditions")
            result = self.ask(plugin_for(llvm), llvm=llvm, passes="drop-additions", heap="scribbled")
            self.assertEqual(result["status"], "crash")

    def test_what_cannot_be_loaded_is_no_crash(self):
        entry = "void llvmGetPassPluginInfo(void) { %s; }"
        needed = self.library("int needed;", name="libneeded.so")
        needing = self.library("extern int needed; int get(void) { return needed; }", f"-L{needed.parent}", "-lneeded")
        text, cut = self.scratch() / "text", self.scratch() / "cut"
        text.write_text(MODULE)
        cut.write_bytes(plugin_for(VERSIONS[0]).read_bytes()[:9000])
        crashes = self.daemon.request("/v1/crashes").json
        for plugin, words in [
            (text, "not an ELF shared library"),
            (cut, "cut short"),
            (self.library("int x;"), "has no llvmGetPassPluginInfo"),
            (self.library(entry % "absent()"), "needs the symbol absent"),
            (self.library('char path[] = "/opt/toolchains/13/include/llvm/IR/Use.h";'), "built for LLVM 13"),
            (needing, "needs the library libneeded.so"),
            (self.library("__attribute__((constructor)) void die(void) { *(volatile int *)0 = 0; }"), "being set up"),
            *((plugin_for(other), "LLVM") for other in VERSIONS[1:]),
        ]:
            error = self.ask(plugin, passes="sroa")["error"]
            self.assertEqual(error["code"], "bad_plugin", error)
            self.assertRegex(error["message"], f"^lib é.so .*{words}")
        for other in VERSIONS[1:]:
            error = self.ask(plugin_for(VERSIONS[0]), llvm=other, passes="mark")["error"]
            self.assertEqual(error["code"], "bad_plugin")
        self.assertEqual(self.daemon.request("/v1/crashes").json, crashes)
        self.assertEqual(self.ask(needing, field="load", others=[needed])["status"], "ok")

    def test_what_is_left_in_a_buffer_of_iostream_comes_back(self):
        source = '#include <iostream>\nbool x = (std::ios::sync_with_stdio(false), bool(std::cout << "kept"));'
        stock("g++", "-shared", "-fPIC", "-xc++", "-", "-o", library := self.scratch() / "a.so", stdin=source.encode())
        self.assertEqual(self.ask(library, field="load")["stdout"], "kept")

    def test_a_missing_function_matters_only_once_it_is_called(self):
        calling = "__attribute__((%s)) void call(void) { %s(); }"
        for symbol, words in ("absent", "absent"), ("_ZNK4llvm6Absent4dumpEv", "llvm::Absent::dump()"):
            library = self.library(calling % ("used", symbol))
            stock(f"opt-{VERSIONS[0]}", f"-load={library}", "-S", stdin=MODULE.encode())
            result = self.ask(library, field="load")
            self.assertEqual(result["status"], "ok")
            self.assertIn(f"needs the symbol {words}", result["diagnostics"][0]["message"])
        for moment in "constructor", "destructor":
            error = self.ask(self.library(calling % (moment, "absent")), field="load")["error"]
            self.assertEqual(error["message"], "lib é.so needs the symbol absent, which it calls and nothing defines")
        error = self.ask(self.library(calling % ("used", "absent(); _ZN4llvm6absentEv")), field="load")["error"]
        self.assertIn("for another LLVM", error["hint"])

    def test_its_constructor_reaches_nothing(self):
        folder = self.scratch()
        (folder / "secret").write_text("secret")
        with socket.create_server(("127.0.0.1", 0)) as server:
            facts = f'-DFOLDER="{folder}"', f"-DPORT={server.getsockname()[1]}", f"-DDAEMON={self.daemon.process.pid}"
            result = self.ask(self.library(TRESPASSER, *facts), field="load")
            server.setblocking(False)
            self.assertRaises(BlockingIOError, server.accept)
        self.assertEqual(result["stdout"], "tried all\n")
        self.assertEqual([artifact["name"] for artifact in result["artifacts"]], [f"{folder}/written"])
        self.assertEqual({path.name: path.read_text() for path in folder.iterdir()}, {"secret": "secret"})

    def test_it_leaves_nothing_for_the_next_job(self):
        counting = self.library("#include <stdio.h>\n#include <stdlib.h>\n__attribute__((constructor)) void look(void) "
                                '{ puts(getenv("SEEN") ? "again" : "first"); setenv("SEEN", "1", 1); }')
        for _ in range(4):
            self.assertEqual(self.ask(counting, field="load", cache="bypass")["stdout"], "first\n")
