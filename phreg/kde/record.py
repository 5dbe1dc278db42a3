"""A density estimate as the plain record that R saves. docs/saved.md defines it."""

from phreg._arrays import Record, doubles
from phreg.inputs.sample import Sample
from phreg.kde.bumps import Bumps
from phreg.kde.modes import modes_among
from phreg.kde.results import TopologicalKDEResults
from phreg.report.densities import Modes
from phreg.smoothing.domain import Domain
from phreg.smoothing.kde import Centres


def write(result: TopologicalKDEResults) -> Record:
    """Write a result with text, doubles and nested dicts only."""
    values, mass, domain = result._centres
    return {
        "model": "kde",
        "method": result.method,
        "sample": result._sample.to_record(),
        "domain": domain.to_record(),
        "centres": doubles(values=values, mass=mass),
        "bandwidth_matrix": result.bandwidth_matrix,
        "search": doubles(multiple=result._multiples, loss=result._losses),
        "bars": doubles(**vars(result._bumps)),
        "modes": doubles(**result._modes._asdict()),
    }


def read(record: Record) -> TopologicalKDEResults:
    """Rebuild a result."""
    bars, search, own = (doubles(**record[name]) for name in ("bars", "search", "centres"))
    bumps = Bumps(**bars | {"significant": bars["significant"] > 0})
    sample, matrix = Sample.from_record(record["sample"]), record["bandwidth_matrix"].copy()
    centres = Centres(own["values"], own["mass"], Domain.from_record(record["domain"]))
    if "modes" in record:
        stored = doubles(**record["modes"])
        modes = Modes(**stored | {"labels": stored["labels"].astype(int)})
    else:
        modes = modes_among(bumps, sample, matrix)
    fitted = centres, matrix, search["multiple"], search["loss"]
    return TopologicalKDEResults(record["method"], sample, *fitted, None, (modes, bumps))
