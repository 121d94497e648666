"""What a trace costs: the same request with and without one, its JSON included."""
from bench.corpus import Program
from bench.measure import Row, Sample, Setup, race
from bench.service import Service, serve


def race_untraced(service: Service, program: Program) -> Sample:
    module = program.path.read_bytes()

    def run(**more: str) -> bytes:
        result = service.result(module, {**program.fields, "cache": "refresh", **more})
        return str(result["output"]["sha256"]).encode()

    return race(program.path.name, run, lambda: run(trace="true"), rounds=2)


def measure(setup: Setup) -> list[Row]:
    with serve(setup.build) as service:
        samples = [race_untraced(service, program) for program in setup.programs if program.kind != "large"]
    return [Row("Trace (0.2 is five times as slow)", "no trace", samples)]
