"""Running the tools that check what is in deploy/."""
import os
import subprocess
from pathlib import Path
from typing import Any


def run(*command: str | Path, environment: dict[str, str] | None = None, **options: Any) -> str:
    """All that a command prints. It must succeed, and inherits none of the caller's settings."""
    variables = {"PATH": os.environ["PATH"], "LANG": "C.UTF-8", "IRMILL_AUTOSTART": "0", **(environment or {})}
    done = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=200, check=False, env=variables,
        **options
    )
    assert done.returncode == 0, f"{command} exited with {done.returncode}:\n{done.stdout}"
    return str(done.stdout)
