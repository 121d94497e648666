"""Command lines of the first release's client, and the files that they name."""
# mypy: allow-untyped-calls
import shlex
import subprocess
from pathlib import Path

from harness import INPUTS, ROOT, clean_environment

RECORDING = INPUTS / "released-client.jsonl"
MODULE = b"define i32 @f(i32 %x) {\n  %y = add i32 %x, 0\n  ret i32 %y\n}\n"
FILES = {
    "m.ll": MODULE,
    "large.ll": b"; so large that it is asked for by its digest, and compressed\n" * 2000 + MODULE,
    "typo.ll": b"define void @f() {\n  ret viod\n}\n",
    "kernel.ll": (ROOT / "examples/saxpy.amdgpu.ll").read_bytes(),
    "a.c": b"int twice(int x) { return 2 * x; }\n",
}

# Each with its exit status, and words that it prints.
COMMANDS = (
    (0, "compile --passes default<O2> m.ll", "ret i32 %x"),
    (0, "compile --passes instcombine large.ll", "ret i32 %x"),
    (0, "compile --emit obj --reloc pic --llvm-args=-fast-isel m.ll -o m.o", ""),
    (0, "compile -j2 --emit bitcode --out-dir out m.ll large.ll", "2 succeeded"),
    (0, "compile --emit hsaco --cpu gfx90a,gfx942 kernel.ll -o k.hsaco", "VGPRs"),
    (0, "compile --passes instcombine --trace m.ll", "-  %y = add"),
    (0, "compile --passes instcombine --explain-key --cache bypass m.ll", "instcombine"),
    (0, "compile --passes dot-cfg --emit none m.ll", ""),
    (1, "compile typo.ll", "typo.ll:2:7: error: expected type"),
    (2, "compile --triple nvptx64 --cpu sm90 m.ll", "sm_90"),
    (3, "compile --passes trigger-crash-module m.ll", "signature"),
    (0, "opt -S -O2 m.ll", "ret i32 %x"),
    (0, "llc -O0 m.ll", ""),
    (0, "llc --version", "Registered Targets"),
    (0, "cc clang-22 -O2 -c a.c", "compiled a.c on the server"),
    (0, "info --passes", "check-cfg"),
    (0, "info --cpus amdgcn", "gfx90a"),
)


def run_line(program: Path, line: str, server: str, folder: Path) -> subprocess.CompletedProcess[bytes]:
    for name, contents in FILES.items():
        (folder / name).write_bytes(contents)
    environment = clean_environment(IRMILL_SERVER=server, IRMILL_FALLBACK="0", IRMILL_VERBOSE="1")
    return subprocess.run([program, *shlex.split(line)], input=b"", capture_output=True, cwd=folder, env=environment,
                          timeout=120, check=False)
