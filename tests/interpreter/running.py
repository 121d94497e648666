"""What the interpreter's tests share."""
import urllib.parse
from pathlib import Path
from typing import Any

from harness import BUILD, VERSIONS, DaemonTest, clang_for, stock

NEWEST = VERSIONS[0]
WRONG_CODE = BUILD / f"tests/plugins/wrong-code-{NEWEST}.so"


def to_ir(source: Path, *flags: str, llvm: str = NEWEST) -> str:
    return stock(clang_for(llvm), "-S", "-emit-llvm", "-o", "-", *flags, source).decode()


class InterpreterTest(DaemonTest):
    def report(self, action: str, module: str, **fields: object) -> Any:
        reply = self.daemon.request(f"/v1/{action}?{urllib.parse.urlencode(fields)}", body=module.encode()).json
        self.assertIn(action, reply.get("reports", {}), reply)
        return reply["reports"][action]
