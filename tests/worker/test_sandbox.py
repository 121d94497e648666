"""A job reaches no file, and holds nothing but its own descriptors."""
import os
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import BUILD, VERSIONS, Daemon, DaemonTest, children_of, read_input, wait_until

SECRET = b"correct horse battery staple"
X86 = {"triple": "x86_64-linux-gnu"}
GCOV = """
define void @f() !dbg !3 {
  ret void, !dbg !5
}
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!llvm.gcov = !{!6}
!0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "f.c", directory: "/")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "f", file: !1, line: 1, type: !4, spFlags: DISPFlagDefinition, unit: !0)
!4 = !DISubroutineType(types: !{})
!5 = !DILocation(line: 2, scope: !3)
!6 = !{!"NOTES", !"NOTES.gcda", !0}
"""


def read_file(daemon, folder, **fields):
    (folder / "secret").write_bytes(SECRET)
    return daemon.upload(f'module asm ".incbin \\22{folder}/secret\\22"\n', emit="asm", **X86, **fields)


def write_notes(daemon, folder, **fields):
    daemon.compile(GCOV.replace("NOTES", str(folder / "notes")), passes="insert-gcov-profiling", **X86, **fields)


def write_graph(daemon, folder, **fields):
    """dot-cfg writes `.NAME.dot` in the working directory, which this name leaves."""
    name = "/.." * 20 + str(folder / "graph")
    daemon.compile(f'define void @"{name}"() {{\n ret void\n}}\n', passes="dot-cfg", **fields)


def status_of(pid):
    return dict(line.split(":\t", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines() if ":\t" in line)


def terminal_of(pid):
    return int(Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[4])


class Sandbox(DaemonTest):
    def jobs(self):
        return [job for worker in children_of(self.daemon.process.pid) for job in children_of(worker)]

    def test_no_file_is_reached(self):
        for llvm in VERSIONS:
            folder = self.scratch()
            write_notes(self.daemon, folder, llvm=llvm)
            write_graph(self.daemon, folder, llvm=llvm)
            self.assertEqual(list(folder.iterdir()), [])
            reply = read_file(self.daemon, folder, llvm=llvm)
            self.assertNotIn(SECRET, reply.body)
            self.assertIn("--file", reply.json["diagnostics"][0]["hint"])

    def test_those_inputs_do_reach_files_without_the_sandbox(self):
        folder = self.scratch()
        with Daemon("--unsafe-no-sandbox") as daemon:
            write_notes(daemon, folder)
            write_graph(daemon, folder)
            self.assertEqual(sorted(path.name for path in folder.iterdir()), ["graph.dot", "notes"])
            self.assertIn(SECRET, read_file(daemon, folder).body)
            for option in "-info-output-file=x", "-pass-remarks-output=x", "-basic-block-sections=x", "-I=x":
                self.assertEqual(daemon.compile("", emit="asm", llvm_args=option)["error"]["code"], "forbidden_option")

    def test_options_reach_no_file_either(self):
        folder = self.scratch()
        (folder / "list").write_text("f\n")
        for llvm in VERSIONS:
            result = self.daemon.compile("", llvm=llvm, llvm_args=f"-pass-remarks-output={folder}/list")
            self.assertEqual([artifact["name"] for artifact in result["artifacts"]], [f"{folder}/list"])
            self.assertEqual((folder / "list").read_text(), "f\n")
            reading = f"-internalize-public-api-file={folder}/list"
            error = self.daemon.compile("", llvm=llvm, passes="internalize", llvm_args=reading)["error"]
            self.assertEqual((error["code"], error["missing"]), ("file_not_sent", [f"{folder}/list"]))

    def test_a_waiting_job_is_confined(self):
        with Daemon("--workers", "1", environment={"SECRET": "x"}) as daemon:
            worker = children_of(daemon.process.pid)[0]

            def confined_spare():
                jobs = children_of(worker)
                return len(jobs) == 1 and status_of(jobs[0])["Seccomp"] == "2" and jobs[0]

            job = wait_until(confined_spare, "one spare is ready")
            status = status_of(job)
            self.assertEqual((status["NoNewPrivs"], int(status["CapPrm"], 16)), ("1", 0))
            self.assertEqual(sorted(os.listdir(f"/proc/{job}/fd")), ["1", "2", "3", "4"])
            self.assertNotIn(b"SECRET", Path(f"/proc/{job}/environ").read_bytes())
            self.assertRegex(Path(f"/proc/{job}/limits").read_text(), r"Max stack size +8388608 ")

    def test_jobs_give_way_to_nobody_and_have_no_terminal(self):
        controller, terminal = os.openpty()
        self.addCleanup(os.close, controller)
        self.addCleanup(os.close, terminal)
        starter = self.scratch() / "in-terminal"
        starter.write_text('#!/bin/sh\nexec setsid --ctty "$DAEMON" "$@" <"$TERMINAL"\n')
        starter.chmod(0o700)
        environment = {"DAEMON": BUILD / "irmilld", "TERMINAL": os.ttyname(terminal)}
        with Daemon(program=starter, environment=environment) as daemon:
            server = daemon.process.pid
            job = wait_until(lambda: children_of(children_of(server)[0]), "a spare is ready")[0]
            self.assertEqual(os.getpriority(os.PRIO_PROCESS, job), os.getpriority(os.PRIO_PROCESS, server))
            self.assertNotEqual(os.getsid(job), os.getsid(server))
            self.assertEqual((terminal_of(server), terminal_of(job)), (os.fstat(terminal).st_rdev, 0))

    def test_a_killed_worker_comes_back(self):
        for worker in children_of(self.daemon.process.pid):
            os.kill(worker, signal.SIGKILL)
        for llvm in VERSIONS:
            self.assertEqual(self.daemon.compile("", llvm=llvm, cache="bypass")["status"], "ok")

    def test_a_job_killed_from_outside_is_no_crash(self):
        with ThreadPoolExecutor() as pool:
            reply = pool.submit(self.daemon.upload, read_input("x86-aggregate-slow.ll"), emit="asm", **X86)

            def kill_the_busy_job():
                for job in self.jobs():
                    try:
                        if int(status_of(job).get("RssAnon", "0").split()[0]) > 20000:
                            os.kill(job, signal.SIGKILL)
                    except (FileNotFoundError, ProcessLookupError):
                        pass
                return reply.done()

            wait_until(kill_the_busy_job, "the daemon gives the job up")
        self.assertEqual((reply.result().status, reply.result().json["error"]["code"]), (503, "job_lost"))
