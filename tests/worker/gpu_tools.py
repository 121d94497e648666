"""What the tests of GPU output share."""
# mypy: allow-untyped-calls
import shutil
import subprocess
from typing import Any

from harness import Daemon, DaemonTest, stock

PTXAS = shutil.which("/usr/local/cuda/bin/ptxas")


def kernel(convention: str, *callees: str, attributes: str = "") -> str:
    """Typed pointers, which every version reads."""
    text = "".join(f"declare float @{callee}(float)\n" for callee in callees)
    text += f"define {convention}_kernel void @k(float addrspace(1)* %p) {attributes} {{\n"
    text += "  %v0 = load float, float addrspace(1)* %p\n"
    text += "".join(f"  %v{i + 1} = call float @{callee}(float %v{i})\n" for i, callee in enumerate(callees))
    return text + f"  store float %v{len(callees)}, float addrspace(1)* %p\n  ret void\n}}\n"


class GpuTest(DaemonTest):
    daemon: Daemon
    toolchains: list[dict[str, Any]]

    @classmethod
    def setUpClass(cls) -> None:
        super().setUpClass()
        cls.toolchains = cls.daemon.request("/v1/info").json["toolchains"]

    def offering(self, member: str, name: str) -> list[str]:
        return [toolchain["llvm"] for toolchain in self.toolchains if name in toolchain[member]]

    def errors(self, module: str | bytes, **fields: object) -> Any:
        result = self.daemon.compile(module, **fields)
        self.assertEqual(result.get("status"), "error", result)
        return result["diagnostics"]

    def refusal(self, module: str | bytes, **fields: object) -> tuple[str, str]:
        error = self.daemon.compile(module, **fields)["error"]
        return error["code"], error["field"]

    def inspect(self, code_object: bytes, *flags: str) -> str:
        return stock("llvm-readelf-22", *flags, "-", stdin=code_object).decode()

    def assert_loadable(self, code_object: bytes) -> None:
        self.assertIn("DYN (Shared object file)", self.inspect(code_object, "--file-header"))
        self.assertNotRegex(self.inspect(code_object, "--dyn-syms"), r"UND +\S")

    def assemble(self, ptx: bytes, cpu: str = "sm_80") -> None:
        """Gives PTX to ptxas, where that is installed."""
        if PTXAS:
            path = self.scratch() / "k.ptx"
            path.write_bytes(ptx)
            subprocess.run([PTXAS, f"-arch={cpu}", path, "-o", path.with_suffix(".cubin")], check=True)
