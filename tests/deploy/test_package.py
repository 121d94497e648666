"""make install and the Debian package. The package is never installed, but unpacked and run in place."""
import ctypes
import errno
import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from checkers import run
from harness import BUILD, ROOT, VERSIONS, curl, wait_until

UNIT = "lib/systemd/system/irmill.service"
MODULE = "define i32 @f(i32 %x) {\n  %y = add i32 %x, 0\n  ret i32 %y\n}\n"
AS_ORDINARY_USER = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}


def scratch(enter):
    folder = Path(enter(tempfile.TemporaryDirectory(prefix="irmill-test-")))
    folder.chmod(0o755)
    return folder


def make(*arguments):
    """Builds nothing, and has the strictest umask."""
    return run("make", "-C", ROOT, "--old-file=all", f"BUILD={BUILD}", *arguments, umask=0o077)


def programs_in(folder, workers):
    for name in ("irmill", "irmilld", "irmill-reduce-sandbox", "irmill-reduce-test", "irmill-tool-sandbox", *workers):
        (folder / name).symlink_to(BUILD / name)
    return folder


def system_calls(words):
    """Spells out systemd's groups."""
    for word in words:
        if word.startswith("@"):
            yield from system_calls(re.findall(r"^ +([@\w-]+)$", run("systemd-analyze", "syscall-filter", word), re.M))
        else:
            yield word


def filter_of(unit):
    """A function that puts a process under the unit's SystemCallFilter."""
    seccomp = ctypes.CDLL("libseccomp.so.2")
    seccomp.seccomp_init.restype = ctypes.c_void_p
    refuse, allow = ctypes.c_uint32(0x50000 | errno.EPERM), ctypes.c_uint32(0x7FFF0000)
    context = ctypes.c_void_p(seccomp.seccomp_init(refuse))
    for name in system_calls(re.search(r"^SystemCallFilter=(.*)", unit, re.M)[1].split()):
        seccomp.seccomp_rule_add(context, allow, seccomp.seccomp_syscall_resolve_name(name.encode()), 0)
    return lambda: seccomp.seccomp_load(context) == 0 or os.abort()


class PackageTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        # One LLVM, since each takes seconds to pack.
        programs = programs_in(scratch(cls.enterClassContext),
                               [f"irmill-{kind}-{VERSIONS[0]}" for kind in ("worker", "plugins", "clang")])
        output, cls.root = scratch(cls.enterClassContext), scratch(cls.enterClassContext)
        (output / "irmill_0.0.1_all.deb").touch()
        for name in "irmill-worker-1", "irmill-plugins-1", "llvm-reduce-1":  # of an LLVM that is not Debian's
            (programs / name).symlink_to("/usr/bin/false")
        run(ROOT / "deploy/debian/package", output, programs, BUILD / "web", environment={"COMPRESSION_LEVEL": "1"},
            umask=0o077)
        [cls.package] = output.iterdir()
        run("dpkg-deb", "--raw-extract", cls.package, cls.root)
        cls.usr = cls.root / "usr"

    def serve(self, home):
        """Starts the daemon much as the unit would, and returns its URL."""
        unit = (self.root / UNIT).read_text()
        command = re.search(r"^ExecStart=(.*)", unit, re.M)[1].split()
        command = [f"{self.root}{word}" if word.startswith("/") else word for word in command]
        log = home / "log"
        daemon = self.enterContext(subprocess.Popen(
            [*command, "--listen", "127.0.0.1:0", "--db", home / "irmill.db"], cwd="/", preexec_fn=filter_of(unit),
            env={"PATH": "/usr/bin", "TMPDIR": str(home)}, stderr=self.enterContext(log.open("w")), **AS_ORDINARY_USER
        ))
        self.addCleanup(daemon.terminate)
        wait_until(lambda: daemon.poll() is not None or re.search(r"listening on \S+\s", log.read_text()), "it starts")
        self.assertIsNone(daemon.poll(), log.read_text())
        return re.search(r"listening on (\S+)", log.read_text())[1]

    def test_an_ordinary_user_compiles_reduces_and_gets_the_playground(self):
        home = scratch(self.enterContext)
        home.chmod(0o777)
        url = self.serve(home)
        (home / "a.ll").write_text(MODULE)
        (home / "a.ll").chmod(0o644)
        user = {"cwd": home, "environment": {"IRMILL_SERVER": url, "IRMILL_FALLBACK": "0", "HOME": str(home)},
                **AS_ORDINARY_USER}
        expected = run(f"opt-{VERSIONS[0]}", "-S", "-passes=instcombine", "a.ll", cwd=home)
        self.assertEqual(run(self.usr / "bin/irmill", "compile", "--passes", "instcombine", "a.ll", **user), expected)
        for name in ("opt", f"opt-{VERSIONS[0]}"):
            self.assertEqual(run(self.usr / "lib/irmill/bin" / name, "-S", "-passes=instcombine", "a.ll", **user),
                             expected)

        run(self.usr / "bin/irmill", "reduce", "--passes", "trigger-crash-function", "a.ll", "-o", "small.ll", **user)
        self.assertRegex((home / "small.ll").read_text(), r"define [^\n]*\{\n[^\n]*\n\}")

        assets = re.findall(r'(?:src|href)="[./]*(assets/[^"]+)"', curl(url).body.decode())
        self.assertIn("assets/main.js", assets)
        for asset in assets:
            self.assertEqual(curl(f"{url}/{asset}").body, (BUILD / "web" / Path(asset).name).read_bytes())

    def test_the_installed_tree_runs_a_plugin_a_check_and_a_thinlto_link(self):
        home = scratch(self.enterContext)
        home.chmod(0o777)
        environment = {"IRMILL_SERVER": self.serve(home), "IRMILL_STRICT": "1", "HOME": str(home),
                       "PATH": f"{self.usr}/bin:/usr/bin"}
        (home / "a.c").write_text("int main(int count, char **words) { return count * 8 - 8; }\n")
        shutil.copy(BUILD / "examples/libShifts.so", home)
        for file in home.glob("[al]*"):
            file.chmod(0o644)
        printed = run("sh", "-ec", f"""
            irmill compile --plugin libShifts.so --passes shifts {self.usr}/share/doc/irmill/examples/plugin/scale.ll
            irmill check --json --passes 'default<O2>' --emit obj {self.usr}/share/doc/irmill/examples/plugin/scale.ll
            irmill-cc clang-22 -O2 -c a.c
            clang-22 -O2 -flto=thin -fuse-ld=lld -fthinlto-distributor="$(command -v irmill-dtlto)" a.c && ./a.out
            irmill cc --show-stats""", cwd=home, environment=environment, **AS_ORDINARY_USER)
        self.assertRegex(printed, r'(?s) = shl .*"verdict": ?"same".*misses +2\nlocal +0')

    def test_root_owns_every_file_and_all_can_read_it(self):
        listing = run("dpkg-deb", "--contents", self.package).splitlines()
        self.assertEqual({tuple(line.split()[:2]) for line in listing},
                         {(mode, "root/root") for mode in ("drwxr-xr-x", "-rwxr-xr-x", "-rw-r--r--", "lrwxrwxrwx")})
        self.assertCountEqual(os.listdir(self.usr / "bin"), ["irmill", "irmill-cc", "irmill-dtlto", "irmilld"])
        run("md5sum", "--check", "--quiet", "DEBIAN/md5sums", cwd=self.root)

    def test_it_depends_on_what_it_runs_with(self):
        depends = re.findall(r"(?:^|, )([\w.+-]+)", run("dpkg-deb", "--field", self.package, "Depends"))
        self.assertLessEqual({"libsqlite3-0", "libmicrohttpd12", "libseccomp2", f"llvm-{VERSIONS[0]}"}, set(depends))
        self.assertEqual((self.root / "DEBIAN/conffiles").read_text(), "/etc/irmill/irmilld.conf\n")

    def test_it_needs_no_llvm_that_is_not_debians(self):
        self.assertEqual([path.name for path in self.usr.glob("libexec/irmill/*-1")], ["irmill-worker-1"])
        self.assertNotRegex(run("dpkg-deb", "--field", self.package, "Depends", "Recommends"), r"llvm-1\b")

    def test_the_notices_cover_what_is_built_in(self):
        notices = (self.usr / "share/doc/irmill/copyright").read_text()
        for name in ("LLVM Exceptions", "GCC RUNTIME LIBRARY EXCEPTION", "@codemirror/view", "Graphviz"):
            self.assertTrue(name in notices, name)

    def test_the_settings_that_are_commented_out_exist(self):
        usage = run(BUILD / "irmilld", "--help")
        for name in re.findall(r"^#?([\w-]+) = ", (self.root / "etc/irmill/irmilld.conf").read_text(), re.M):
            self.assertRegex(usage, f"\n  --{name}[= ]")

    def test_systemd_accepts_the_unit_and_rates_it_hardened(self):
        unit = scratch(self.enterContext) / "irmill.service"
        unit.write_text((self.root / UNIT).read_text().replace("=/usr/bin/", f"={self.usr}/bin/"))
        self.assertEqual(run("systemd-analyze", "verify", "--man=no", "--recursive-errors=no", unit), "")
        run("systemd-analyze", "security", "--offline=yes", "--threshold=20", unit)

    def test_only_a_purge_deletes_the_database(self):
        root = scratch(self.enterContext)
        data = root / "var/lib/irmill"
        data.mkdir(parents=True)
        for name in ("irmill.db", "irmill.db-wal", "backup.db"):
            (data / name).touch()
        for name in ("systemctl", "deb-systemd-helper"):
            (root / name).symlink_to(shutil.which("true"))
        environment = {"DPKG_ROOT": str(root), "PATH": f"{root}:/usr/bin:/bin"}
        for action, left in (("upgrade", 3), ("remove", 3), ("purge", 1)):
            run(self.root / "DEBIAN/postrm", action, environment=environment)
            self.assertEqual(len(os.listdir(data)), left, action)

    def flags_of(self, *command):
        return re.findall(r"^  (?:-\w, )?(--[\w-]+)", run(BUILD / command[0], *command[1:], "--help"), re.M)

    def test_the_man_pages_have_every_flag(self):
        pages = {path.name.split(".")[0]: path for path in self.usr.glob("share/man/*/*")}
        self.assertLessEqual({"irmill", "irmilld", "irmill-compile", "irmill-reduce"}, set(pages))
        for name, path in pages.items():
            text = run("man", "--warnings", "--local-file", path, environment={"MANWIDTH": "100"})
            self.assertRegex(text, r"\A\S+\(\d\) .*\s+NAME\n(.+\n)+\s+SYNOPSIS\n +irmill", "no warning comes first")
            for flag in self.flags_of(*name.split("-", 1)):
                self.assertRegex(text, rf"\n {{7}}(-\w, )?{flag}[= \n]")

    def offered_by_bash(self, *words):
        script = ('. "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _irmill "$1" "${COMP_WORDS[-1]}"; '
                  'echo "${COMPREPLY[@]}"')
        file = self.usr / "share/bash-completion/completions" / words[0]
        return run("bash", "-c", script, file, self.usr / "bin" / words[0], *words[1:]).split()

    def offered_by_zsh(self, *words):
        script = ('file=$1 service=${2:t} words=("${@:2}") CURRENT=$(($# - 1)) PREFIX=$@[-1]; '
                  '_describe() { print -l -- ${${(P)2}%%:*} }; complete() { . $file }; complete')
        file = self.usr / "share/zsh/vendor-completions/_irmill"
        offers = run("zsh", "-fc", script, "zsh", file, self.usr / "bin" / words[0], *words[1:]).split()
        return [offer for offer in offers if offer.startswith(words[-1])]

    def test_shells_complete_commands_and_flags(self):
        for offered in (self.offered_by_bash, self.offered_by_zsh):
            self.assertEqual(offered("irmill", "re"), ["reduce", "replay"])
            self.assertEqual(offered("irmill", "compile", "--"), self.flags_of("irmill", "compile"))
            self.assertEqual(offered("irmilld", "--"), self.flags_of("irmilld"))
        self.assertEqual(self.offered_by_bash("irmill", "compile", "a"), [])


class InstallTest(unittest.TestCase):
    def test_install_upgrade_and_uninstall(self):
        programs, stage = programs_in(scratch(self.enterContext), []), scratch(self.enterContext) / "a café"
        place = f"DESTDIR={stage}", "PREFIX=/opt/tools", f"PROGRAMS={programs}"
        prefix = stage / "opt/tools"
        (programs / "irmill-worker-1").write_text("a worker")
        make("install", *place)
        own = prefix / "libexec/irmill/irmill-worker-22-asserts"
        own.touch()

        (programs / "irmill-worker-1").rename(programs / "irmill-worker-2")
        (programs / "llvm-reduce-2").symlink_to("/usr/bin/true")
        make("install", *place)
        self.assertEqual(sorted(path.name for path in own.parent.glob("*worker*")), ["irmill-worker-2", own.name])
        self.assertCountEqual(os.listdir(prefix / "lib/irmill/bin"), ["opt", "llc", "opt-2", "llc-2"])
        self.assertEqual((own.parent / "llvm-reduce-2").readlink(), Path("/usr/bin/true"))
        self.assertIn("irmill", run(prefix / "bin/irmill", "--version", **AS_ORDINARY_USER))

        make("uninstall", *place)
        self.assertEqual([path for path in stage.rglob("*") if not path.is_dir()], [own])
