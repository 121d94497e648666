"""lit's settings for one LLVM version. test_lit.py starts the daemon and passes the parameters."""
import importlib
import os
import shlex
from typing import Any

config: Any = globals()["config"]
parameters: dict[str, str] = globals()["lit_config"].params
version = parameters["llvm"]

config.name = f"irmill-{version}"
config.suffixes = [".ll"]
config.test_format = importlib.import_module("lit.formats").ShTest()
config.test_source_root = os.path.dirname(__file__)
config.test_exec_root = parameters["scratch"]
config.available_features.add(f"llvm-{version}")
config.available_features.update(f"llvm-{major}-or-later" for major in range(14, int(version) + 1))
config.environment["IRMILL_SERVER"] = parameters["server"]
config.environment["PATH"] = parameters["tools"] + os.pathsep + config.environment["PATH"]
config.substitutions += [
    ("%irmill", f"{shlex.quote(parameters['client'])} compile --llvm {version}"),
    # For a test written with `ptr`, which LLVM 14 reads only on request.
    ("%opaque", "--llvm-args=-opaque-pointers" if version == "14" else ""),
    # For --check-prefixes=CHECK,%llvm, where the versions differ.
    ("%llvm", f"LLVM{version}"),
]
