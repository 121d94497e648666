"""The example plugin, from the manual's commands to reductions, bundles, replays and the drop-ins."""
# mypy: allow-untyped-calls
import hashlib
import json
import os
import re
import shutil
import subprocess
from pathlib import Path
from typing import Any

from bundle_tools import BundleTest
from crash_tools import NVPTX, calling, save_bundle
from harness import BUILD, ROOT, VERSIONS, Daemon, clean_environment, stock

SOUND, BUGGY = "libShifts.so", "buggy/libShifts.so"
# A plugin without passes, which needs no header. LLVM 22 has version 2 of the interface.
HOLLOW = """
struct Info { unsigned interface; const char *name, *version; void (*offer)(void *), *before_codegen; };
static void offer(void *builder) {}
struct Info llvmGetPassPluginInfo(void) { return (struct Info){2, NAME, "2.0", offer, HOOK}; }
"""


class PluginCases(BundleTest):
    def setUp(self) -> None:
        self.folder: Path = shutil.copytree(ROOT / "examples/plugin", self.scratch() / "my pass")
        shutil.copytree(BUILD / "examples", self.folder, copy_function=shutil.copy, dirs_exist_ok=True)

    def expect(self, status: int, *arguments: str | Path, **environment: str) -> str:
        done: subprocess.CompletedProcess[bytes] = self.daemon.client(*arguments, cwd=self.folder, **environment)
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return (done.stdout if "--json" in arguments else done.stdout + done.stderr).decode()

    def crash(self, *flags: str | Path) -> Any:
        return json.loads(self.expect(3, "compile", "--json", *flags))["crash"]

    def hollow(self, path: str, name: str, hook: str = "0") -> str:
        (self.folder / path).parent.mkdir(exist_ok=True)
        stock("cc", "-shared", "-fPIC", "-include", "stdlib.h", f'-DNAME="{name}"', f"-DHOOK={hook}", "-xc", "-",
              "-o", self.folder / path, stdin=HOLLOW.encode())
        return path

    def test_the_commands_of_the_manual(self) -> None:
        page = (ROOT / "docs/plugins.md").read_text()
        commands = "".join(re.findall(r"(?s)```sh\n(.*?)```", page)).splitlines() + re.findall("(?m)^    - (.*)", page)
        environment = clean_environment(IRMILL_SERVER=self.daemon.url, PATH=f"{BUILD}:{os.environ['PATH']}")
        printed = ""
        for command in commands:
            done = subprocess.run(command, shell=True, cwd=self.folder, env=environment, capture_output=True, text=True)
            self.assertEqual(done.returncode, 3 if command.endswith("# exits with 3") else 0, command + done.stderr)
            printed += done.stdout + done.stderr
        for words in ("libShifts.so: Shifts 1.0\n  function   shifts\n", "shl i32 %words, 3", "bytes: 1 replaced",
                      "[plugin libShifts.so] ", "pass       shifts", "same crash on", "fixed on",
                      "--passes shifts --plugin buggy/libShifts.so\n"):
            self.assertIn(words, printed)
        self.assertEqual(re.findall(r"= (\w+)", (self.folder / "small.ll").read_text()), ["mul"])
        self.assertIn('tests="2" failures="0" errors="0"', (self.folder / "modules.xml").read_text())

    def test_a_bundle_loads_its_plugin_into_the_stock_tools(self) -> None:
        path = shutil.copy(self.folder / BUGGY, self.folder / "lib é;x.so")
        folder = self.unpack(self.crash("--plugin", path, "--passes=shifts", "--llvm-args=-shifts-report", "scale.ll"))
        shutil.rmtree(self.folder)
        self.assert_crashes(folder, "-load-pass-plugin=./_root/", "bytes: 1 replaced")
        self.assertIn("Report this to the plugin's authors, not to LLVM", (folder / "report.md").read_text())
        self.assertIn("bytes: 1 replaced", self.lit(folder))

    def test_a_bundle_runs_the_hook_before_code_generation(self) -> None:
        flags = "--plugin", self.hollow("hook.so", "Hook", hook="abort"), "--emit=asm", "scale.ll"
        crash = self.crash(*flags)
        self.assertEqual(crash["stage"], "codegen")
        self.assert_crashes(self.unpack(crash), "llc-22", "-load-pass-plugin=./hook.so")
        self.expect(0, "compile", "--passes=sroa", *flags)  # as in opt | llc, only opt takes the plugin

    def test_a_plugin_that_the_crash_does_not_need_is_dropped(self) -> None:
        (self.folder / "sin.ll").write_text(calling("sin"))
        flags = [f"--{name}={value}" for name, value in NVPTX.items()]
        crash = self.crash("--plugin", SOUND, "--passes=shifts", "--llvm-args=-shifts-report", *flags, "sin.ll")
        folder = self.unpack(crash)
        self.assert_crashes(folder, "Cannot select")
        self.assertIn("one may have done harm earlier", (folder / "report.md").read_text())
        result = json.loads(self.expect(0, "reduce", "--json", "--crash", crash["id"]))["result"]
        self.assertEqual(result["request"], {"llvm": "22", "name": "sin.ll", **NVPTX})
        self.assertNotIn("plugin", (self.unpack(result["crash"]) / "report.md").read_text())

    def test_a_case_keeps_its_plugin_and_fits_only_its_llvm(self) -> None:
        other = self.hollow("other.so", "Other")
        crash = self.crash("--plugin", other, "--plugin", BUGGY, "--file=Makefile", "--passes=default<O1>", "scale.ll")
        result = json.loads(self.expect(0, "reduce", "--json", "--crash", crash["id"]))["result"]
        self.assertEqual((result["request"]["plugins"], list(result["request"]["files"])), ([BUGGY], [BUGGY]))
        self.assertEqual([row["llvm"] for row in result["versions"]], ["22"])
        line = json.loads(self.expect(3, "replay", "--json", "--llvm=all", crash["id"]))
        self.assertEqual({row["llvm"]: row["finding"] for row in line["versions"]},
                         {llvm: "same_crash" if llvm == "22" else "plugin_unfit" for llvm in VERSIONS})

    def test_a_new_build_replaces_its_own_plugin_alone(self) -> None:
        other = self.hollow("other.so", "Other")
        crash = self.crash("--plugin", other, "--plugin", BUGGY, "--passes=default<O2>", "scale.ll")
        bundle = save_bundle(self.daemon, crash, self.folder / "a.tar.gz")
        renamed = shutil.copy(self.folder / SOUND, self.folder / "renamed.so")
        line = json.loads(self.expect(0, "replay", bundle, "--plugin", renamed, "--json"))
        self.assertEqual((line["verdict"], line["replaced"]), ("fixed", BUGGY))
        self.assertIn("new build of other.so", self.expect(3, "replay", bundle, "--plugin", other))
        self.assertIn("run as recorded", self.expect(3, "replay", bundle, "--plugin", self.hollow("third.so", "Third")))
        self.assertIn("two of --plugin", self.expect(2, "replay", bundle, "--plugin", SOUND, "--plugin", renamed))
        twin = self.hollow("a/libShifts.so", "A")
        twins = self.crash("--plugin", twin, "--plugin", BUGGY, "--passes=shifts", "scale.ll")
        self.assertIn("could replace both", self.expect(2, "replay", twins["id"], "--plugin", SOUND))

    def test_a_build_without_the_pass_has_mended_nothing(self) -> None:
        hollow = self.hollow("new.so", "Shifts")
        (self.folder / "broken").mkdir()
        (self.folder / "broken/libShifts.so").write_text("no plugin")
        for passes in "shifts", "default<O2>":
            crash = self.crash("--plugin", BUGGY, "--passes", passes, "scale.ll")
            for llvm in "22", "all":
                line = json.loads(self.expect(5, "replay", crash["id"], "--plugin", hollow, "--json", "--llvm", llvm))
                self.assertEqual(line["verdict"], "cannot_tell")
            line = json.loads(self.expect(2, "replay", crash["id"], "--plugin=broken/libShifts.so", "--json"))
            self.assertEqual(line["error"]["code"], "bad_plugin")

    def test_the_drop_ins_send_their_libraries(self) -> None:
        plugin, module = str(self.folder / SOUND), str(self.folder / "scale.ll")
        for tool, *words in (("opt", f"-load-pass-plugin={plugin}", "-passes=shifts", "-S"),
                             ("opt", "-load", plugin, "--load-pass-plugin", plugin, "-O2", "-S"),
                             ("llc", f"-load={plugin}", "-shifts-report", "-o", "-"),
                             ("llc", f"-load-pass-plugin={plugin}", "-o", "-")):
            self.assertEqual(self.expect(0, tool, *words, module, IRMILL_FALLBACK="0"),
                             stock(f"{tool}-22", *words, module).decode())
        digest = hashlib.sha256(Path(plugin).read_bytes()).hexdigest()
        self.assertEqual(self.daemon.request(f"/v1/files/{digest}").status, 200)

    def test_the_drop_ins_leave_to_the_local_tool_what_the_server_refuses(self) -> None:
        words = ("-passes=shifts", "-S", "scale.ll")
        local = {"IRMILL_VERBOSE": "1", "IRMILL_LLVM": "22"}
        self.assertRegex(self.expect(1, "opt", "-load-pass-plugin=./Makefile", *words, **local), "running .*opt-22")
        text = self.expect(0, "opt", f"-load-pass-plugin={SOUND}", *words, LD_LIBRARY_PATH=".", **local)
        self.assertRegex(text, "(?s)shl i32.*only the local loader")
        with Daemon("--public") as public:
            text = self.expect(0, "opt", f"-load-pass-plugin=./{SOUND}", *words, IRMILL_SERVER=public.url, **local)
        self.assertRegex(text, "(?s)shl i32.*running .*opt-22.*plugin")

    def test_info_names_what_is_no_plugin(self) -> None:
        refusal = json.loads(self.expect(2, "info", "--plugin=Makefile", "--json"))
        self.assertEqual(refusal["error"]["code"], "bad_plugin")
        [listed] = json.loads(self.expect(0, "info", "--plugin", SOUND, "--json"))
        self.assertEqual([(each["name"], each["level"]) for each in listed["passes"]], [("shifts", "function")])
