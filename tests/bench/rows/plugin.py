"""A small job with a pass plugin that the server has been sent, against opt with the same plugin."""
import hashlib
import subprocess
import sys
from pathlib import Path

from bench.corpus import Program
from bench.measure import Row, Sample, Setup, Target, race
from bench.service import Service, serve

PASSES = "default<O2>"  # the example adds its pass to this
ROUNDS = 7


def send(service: Service, plugin: Path) -> str:
    content = plugin.read_bytes()
    digest = hashlib.sha256(content).hexdigest()
    service.connection.request("PUT", f"/v1/files/{digest}", content)
    reply = service.connection.getresponse()
    body = reply.read()
    if reply.status >= 300:
        sys.exit(f"{plugin} got HTTP {reply.status}: {body.decode(errors='replace')}")
    return digest


def race_opt(service: Service, plugin: Path, digest: str, program: Program) -> Sample:
    module = program.path.read_bytes()
    opt = ["opt-22", f"-load-pass-plugin={plugin}", f"-passes={PASSES}", f"-mcpu={program.cpu}", "-S"]
    fields = {"llvm": "22", "passes": PASSES, "cpu": program.cpu, "cache": "refresh",
              "plugins": plugin.name, "file": f"{plugin.name}:{digest}"}
    return race(
        program.path.name,
        lambda: subprocess.run(opt, input=module, capture_output=True, check=True).stdout,
        lambda: service.output(module, fields),
        ROUNDS,
    )


def measure(setup: Setup) -> list[Row]:
    plugin = setup.plugin.resolve()
    with serve(setup.build) as service:
        digest = send(service, plugin)
        samples = [race_opt(service, plugin, digest, program) for program in setup.programs if program.kind == "small"]
    return [Row("Miss with a plugin, small inputs", "opt with the plugin", samples, Target(1.5))]
