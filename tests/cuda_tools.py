"""What the tests of cubins and fat binaries share."""
import functools
import shutil
from pathlib import Path

from harness import INPUTS, RUNTIME, children_of, stock

PTXAS = shutil.which("/usr/local/cuda/bin/ptxas")


@functools.cache
def stand_ins() -> Path:
    """A folder for --ptxas-dir."""
    folder = Path(RUNTIME.name, "cuda")
    folder.mkdir()
    stock("cc", "-D_GNU_SOURCE", INPUTS / "cuda-stand-in.c", "-o", folder / "ptxas")
    shutil.copy(folder / "ptxas", folder / "fatbinary")
    return folder


def nvptx(*lines: str, names: str = "k") -> str:
    """Kernels whose PTX starts with these lines."""
    text = 'target triple = "nvptx64-nvidia-cuda"\n' + "".join(f'module asm "{line}"\n' for line in lines)
    return text + "".join(f"define ptx_kernel void @{name}() {{\n  ret void\n}}\n" for name in names.split())


def ordering(*orders: str, names: str = "k") -> str:
    """A module that has the stand-in do so."""
    return nvptx(*(f"// DO {order}" for order in orders), names=names)


def is_running_ptxas(pid: int) -> bool:
    try:
        name, state = Path(f"/proc/{pid}/stat").read_text().split()[1:3]
    except OSError:
        return False
    return name == "(ptxas)" and state != "Z"


def running_ptxas(daemon_pid: int) -> list[int]:
    return list(filter(is_running_ptxas, children_of(daemon_pid)))
