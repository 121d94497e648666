"""What a program in llvm-reduce's place can do, and that nothing of it outlives the daemon."""
import socket
import subprocess
import tempfile
import unittest
from pathlib import Path

from harness import BUILD, stock


class Confinement(unittest.TestCase):
    def test_it_holds_and_ends_with_the_channel(self):
        folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="irmill-test-")))
        probe, private, temporary = folder / "probe", folder / "private", folder / "tmp"
        stock("cc", "-D_GNU_SOURCE", Path(__file__).with_name("probe.c"), "-o", probe)
        private.write_text("private")
        temporary.mkdir()
        bystander = self.enterContext(subprocess.Popen(["cat"], stdin=subprocess.PIPE))
        ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        command = [BUILD / "irmill-reduce-sandbox", str(1 << 30), "4096", BUILD / "irmill-reduce-test",
                   probe, private, str(bystander.pid)]
        with theirs:
            keeper = self.enterContext(subprocess.Popen(["sh", "-c", 'exec "$@" 3<&0 </dev/null', "sh", *command],
                                                        stdin=theirs, env={"TMPDIR": temporary, "SECRET": "1"}))
        with ours:
            ours.settimeout(60)
            ours.send(b"pmodule")
            ours.send(b"e")
            report = ours.recv(4096).decode()
            self.assertEqual((report[0], ours.recv(1)), ("p", b"e"), report)
            *worked, processes = report[1:].splitlines()
            self.assertEqual(worked, ["input"])
            for pid in processes.split():
                self.assertRegex(Path(f"/proc/{pid}/status").read_text(), r"CapPrm:\s+0+\n")
        self.assertEqual(keeper.wait(60), 1)
        self.assertEqual([pid for pid in processes.split() if Path("/proc", pid).exists()], [])
        self.assertEqual(list(temporary.iterdir()), [])
        self.assertEqual(private.read_text(), "private")
