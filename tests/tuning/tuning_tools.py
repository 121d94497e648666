"""Kernels that want many registers."""
from pathlib import Path

from harness import ROOT

PACKAGE = Path(ROOT, "client", "python")


def hungry_kernel(name: str, convention: str, values: int) -> str:
    """All its loads are volatile and come before the stores, so every value is live at once."""
    loads = "".join(f"  %v{i} = load volatile float, float addrspace(1)* %p\n" for i in range(values))
    stores = "".join(f"  store volatile float %v{i}, float addrspace(1)* %p\n" for i in range(values))
    return f"define {convention} void @{name}(float addrspace(1)* %p) {{\n{loads}{stores}  ret void\n}}\n"


AMD = ('target triple = "amdgcn-amd-amdhsa"\n'
       + hungry_kernel("big", "amdgpu_kernel", 60) + hungry_kernel("small", "amdgpu_kernel", 4))
NVIDIA = ('target triple = "nvptx64-nvidia-cuda"\n'
          + hungry_kernel("big", "ptx_kernel", 60) + hungry_kernel("small", "ptx_kernel", 4))
PADDING = "; a line that makes the module large enough to be asked for by its digest\n" * 1000
