"""A request that is compiled and stored, for each class of program."""
from bench.corpus import CLASSES
from bench.measure import Row, Setup
from bench.service import serve
from bench.stock import STOCK, race_stock


def measure(setup: Setup) -> list[Row]:
    rows = []
    with serve(setup.build) as service:
        for kind, title in CLASSES.items():
            samples = [race_stock(service, program, hit=False) for program in setup.programs if program.kind == kind]
            rows.append(Row(f"Miss, {title}", STOCK, samples))
    return rows
