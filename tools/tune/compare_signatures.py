"""compare_signatures.py BUILD TUNED: fails unless both builds give each kind of crash the same signature."""
import sys
from pathlib import Path

from bench.service import serve

INPUTS = Path(__file__).resolve().parents[2] / "tests" / "inputs"
DEPTH = 200_000
CRASHES: dict[str, tuple[bytes, dict[str, str]]] = {
    "a fault in a pass": (
        (INPUTS / "opt-codegenprepare-alone.ll").read_bytes(),
        {"passes": "codegenprepare", "triple": "x86_64-pc-linux-gnu"},
    ),
    "a fatal error in a back end": (
        (INPUTS / "nvptx-global-cycle.ll").read_bytes(),
        {"triple": "nvptx64-nvidia-cuda", "cpu": "sm_70", "emit": "asm"},
    ),
    "a stack overflow": (b"@deep = external global " + b"[1 x " * DEPTH + b"i8" + b"]" * DEPTH, {}),
}


def signatures(build: Path) -> dict[str, str]:
    found = {}
    with serve(build) as service:
        for name, (module, fields) in CRASHES.items():
            result = service.result(module, {"llvm": "22", **fields})
            if result.get("status") != "crash":
                sys.exit(f"{build} did not report {name} as a crash: {str(result)[:2000]}")
            found[name] = result["crash"]["signature"]
    return found


def main() -> None:
    plain, tuned = (signatures(Path(build)) for build in sys.argv[1:])
    if plain != tuned:
        sys.exit("\n".join(
            f"The signature of {name} differs:\n  default: {plain[name]}\n  tuned:   {tuned[name]}"
            for name in CRASHES if plain[name] != tuned[name]
        ))
    print(f"{sys.argv[2]} is ready. Its {len(tuned)} sample crashes have the signatures of the default build.")


if __name__ == "__main__":
    main()
