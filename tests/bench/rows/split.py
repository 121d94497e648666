"""The large modules with `split`: cold, after an edit, in CPU time, and how fast the compiled programs run."""
import heapq
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from bench.corpus import Program
from bench.measure import CORES, Row, Sample, Setup, Target, race
from bench.service import Service, serve
from bench.stock import STOCK, opt_then_llc

PROGRAMS = Path(__file__).resolve().parents[1] / "programs"
EDIT = b'  call void asm sideeffect "", ""()\n'
ROUNDS, EDITS, RUNS = 2, 5, 15


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return (time.perf_counter() - start) * 1000


def edit_ms(service: Service, module: bytes, fields: dict[str, str], places: list[int]) -> float:
    """The median over edits at some of these places, once the module's parts are in the cache."""
    chosen = places[len(places) // (2 * EDITS)::len(places) // EDITS][:EDITS]
    return statistics.median(timed(partial(service.output, module[:at] + EDIT + module[at:], fields)) for at in chosen)


def job_ms(result: Any) -> float:
    return float(sum(time for stage, time in result["timings_ms"].items() if stage != "queue"))


def part_times(service: Service, result: Any) -> list[float]:
    return [job_ms(service.get(f"/v1/results/{part['key']}")) for part in result["parts"]]


def estimate_ms(cold: float, parts: list[float], cores_used: int, cores: int) -> float:
    """The parts are dealt out longest first. What else a cold compile took stays as it was."""
    def longest_core(count: int) -> float:
        loads = [0.0] * count
        for part in sorted(parts, reverse=True):
            heapq.heapreplace(loads, loads[0] + part)
        return max(loads)

    return max(cold - longest_core(cores_used), 0) + longest_core(cores)


def measure_module(service: Service, program: Program, samples: dict[str, list[Sample]]) -> None:
    module, fields = program.path.read_bytes(), {**program.fields, "split": "true"}
    peers, wholes, colds = [], [], []
    for _ in range(ROUNDS):
        peers.append(timed(partial(opt_then_llc, program)))
        wholes.append(job_ms(service.result(module, {**program.fields, "cache": "refresh"})))
        start = time.perf_counter()
        result = service.result(module, {**fields, "cache": "refresh"})
        colds.append(((time.perf_counter() - start) * 1000, job_ms(result), part_times(service, result)))
    name, peer, (cold, cpu, parts) = program.path.stem, min(peers), min(colds)
    returns = [found.start() for found in re.finditer(rb"(?m)^  ret ", module)]
    samples["cold"].append(Sample(name, peer, cold))
    samples["edit"].append(Sample(name, peer, edit_ms(service, module, fields, returns)))
    samples["cpu"].append(Sample(name, min(wholes), cpu))
    for cores in 16, 64:
        samples[str(cores)].append(Sample(name, peer, estimate_ms(cold, parts, CORES, cores)))


def measure_kernels(service: Service, program: Program) -> Sample:
    module, fields = program.path.read_bytes(), {**program.fields, "split": "true"}
    ends = [found.end() for found in re.finditer(rb"(?ms)^define [^\n]*amdgpu_kernel .*?^(?=  ret )", module)]
    if "parts" not in service.result(module, fields):
        raise SystemExit("the module of kernels was not split")
    return Sample(f"{len(ends)} kernels", timed(partial(opt_then_llc, program)), edit_ms(service, module, fields, ends))


def output_of(command: list[Path | str]) -> bytes:
    return subprocess.check_output(command)


def race_programs(service: Service, folder: Path, modules: list[Path], driver: str, *arguments: str) -> Sample:
    sides = []
    for split in "false", "true":
        fields = {"llvm": "22", "passes": "default<O2>", "emit": "obj", "reloc": "pic", "cache": "bypass"}
        objects = [folder / f"{module.stem}.o" for module in modules]
        for module, code in zip(modules, objects):
            code.write_bytes(service.output(module.read_bytes(), {**fields, "split": split}))
        subprocess.run(["clang-22", "-O2", PROGRAMS / driver, *objects, "-lm", "-o", folder / split], check=True)
        sides.append(partial(output_of, [folder / split, *arguments]))
    return race(modules[0].stem, sides[0], sides[1], RUNS)


def measure(setup: Setup) -> list[Row]:
    samples: dict[str, list[Sample]] = {name: [] for name in ("cold", "edit", "cpu", "16", "64")}
    with serve(setup.build) as service, tempfile.TemporaryDirectory(prefix="irmill-bench-") as scratch:
        for program in setup.programs:
            if program.kind == "large":
                measure_module(service, program, samples)
        folder, large = Path(scratch), setup.corpus / "large"
        kernels = measure_kernels(service, Program("gpu", setup.corpus / "kernels.ll", "gfx90a", "obj"))
        runs = [race_programs(service, folder, [large / "duktape.ll"], "script.c",
                              (PROGRAMS / "script.js").read_text()),
                race_programs(service, folder, [large / "stb_image_debug.ll", setup.corpus / "cpu/stb_image_write.ll"],
                              "images.c")]
    return [Row("Split, cold", STOCK, samples["cold"], Target(1.5)),
            Row("Split, after an edit", STOCK, samples["edit"], Target(5)),
            Row("Split, after an edit to a kernel", STOCK, [kernels], Target(10)),
            Row("Split, CPU time", "the whole module's", samples["cpu"], Target(1.35, is_ceiling=True)),
            Row("Split, the program's running time", "the whole module's", runs, Target(1.03, is_ceiling=True)),
            *(Row(f"Split, cold, estimate for {cores} cores", STOCK, samples[cores]) for cores in ("16", "64"))]
