"""Runs the commands of the README's first screen and of each guide, and expects what the pages show."""
import os
import re
import shutil
import signal
import socket
import subprocess
from contextlib import suppress

from harness import BUILD, ROOT, DaemonTest, clean_environment


def script_and_expectations(text):
    """A console block has commands after `$ `, and some of the lines that they print, with `...` for what varies."""
    script, expected = [], []
    for block in re.findall(r"(?s)```console\n(.*?)```", text):
        for line in block.splitlines():
            if line.startswith("$ "):
                status = re.search(r"# exits with (\d)", line)
                script += [line[2:], f"[ $? = {status[1] if status else 0} ] || exit 100"]
            elif line.strip() != "...":
                expected.append(".*".join(r"\s+".join(map(re.escape, part.split())) for part in line.split("...")))
    return "\n".join(script), "(?s:.*?)".join(expected)


class Guides(DaemonTest):
    def follow(self, page, replace=("", "")):
        script, expected = script_and_expectations((ROOT / page).read_text().replace(*replace))
        folder = self.scratch()
        shutil.copytree(ROOT / "examples", folder / "examples")
        (folder / "build").symlink_to(BUILD)
        environment = clean_environment(IRMILL_SERVER=self.daemon.url, PATH=f"{BUILD}:{os.defpath}", HOME=str(folder),
                                        XDG_STATE_HOME=str(folder), CCACHE_DIR=str(folder / "ccache"), MAKEFLAGS="")
        with (folder / "printed").open("w") as printed:
            shell = subprocess.Popen(["bash", "-c", script], cwd=folder, env=environment, stdin=subprocess.DEVNULL,
                                     stdout=printed, stderr=printed, process_group=0)
        try:
            status = shell.wait(240)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)
        text = (folder / "printed").read_text()
        self.assertEqual(status, 0, text)
        self.assertTrue(expected and re.search(expected, text), f"{expected}\n\n{text}")

    def test_the_readme(self):
        self.follow("README.md")

    def test_for_an_author_of_passes(self):
        self.follow("docs/guide-passes.md")

    def test_for_an_author_of_gpu_libraries(self):
        self.follow("docs/guide-gpu.md")

    def test_for_a_build_farm(self):
        self.follow("docs/guide-farm.md")

    def test_for_an_operator(self):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        self.follow("docs/guide-operator.md", (":7418", f":{port}"))
