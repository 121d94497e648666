"""A request that uploads its module and is answered from the cache."""
from bench.measure import Row, Setup
from bench.service import serve
from bench.stock import STOCK, race_stock


def measure(setup: Setup) -> list[Row]:
    with serve(setup.build) as service:
        samples = [race_stock(service, program, hit=True) for program in setup.programs]
    return [Row("Hit, with upload", STOCK, samples)]
