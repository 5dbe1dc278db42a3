"""A density estimate as the plain record that R saves. docs/saved.md defines it."""

from phreg._arrays import Record, doubles
from phreg.inputs.sample import Sample
from phreg.kde.bumps import Bumps
from phreg.kde.results import TopologicalKDEResults


def write(result: TopologicalKDEResults) -> Record:
    """Write a result with text, doubles and nested dicts only."""
    bumps = result._bumps
    places = doubles(birth_place=bumps.birth_place, death_place=bumps.death_place)
    return {
        "model": "kde",
        "method": result.method,
        "sample": result._sample.to_record(),
        "bandwidth_matrix": result.bandwidth_matrix,
        "search": doubles(multiple=result._multiples, loss=result._losses),
        "bars": doubles(birth=bumps.birth, death=bumps.death, significant=bumps.significant)
        | places,
    }


def read(record: Record) -> TopologicalKDEResults:
    """Rebuild a result."""
    bars, search = doubles(**record["bars"]), doubles(**record["search"])
    places = bars["birth_place"], bars["death_place"]
    bumps = Bumps(bars["birth"], bars["death"], bars["significant"] > 0, *places)
    sample, matrix = Sample.from_record(record["sample"]), record["bandwidth_matrix"].copy()
    return TopologicalKDEResults(
        record["method"], sample, matrix, search["multiple"], search["loss"], None, bumps
    )
