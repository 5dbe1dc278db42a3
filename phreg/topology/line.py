"""H0 persistence of the superlevel sets of a sequence."""

import numpy as np

from phreg._arrays import Floats, Ints, run_starts


def line_persistence(values: Floats) -> tuple[Ints, Ints]:
    """Pair each local maximum with the minimum where it merges into a higher one.

    Returns the indices of births and deaths. The first pair is the highest maximum, which
    dies at the overall minimum.
    """
    starts = run_starts(values)
    rising = np.diff(values[starts]) > 0
    is_peak = np.concatenate(([True], rising)) & np.concatenate((~rising, [True]))
    peaks = starts[is_peak]
    saddles = starts[1:-1][~rising[:-1] & rising[1:]]

    # Components are runs of peaks; a run's extent and summit are kept at both of its ends.
    other_end = list(range(len(peaks)))
    summit = peaks.tolist()
    births, deaths = [int(np.argmax(values))], [int(np.argmin(values))]
    for k in np.argsort(-values[saddles], kind="stable").tolist():
        elder, younger = summit[k], summit[k + 1]
        if values[younger] > values[elder]:
            elder, younger = younger, elder
        births.append(younger)
        deaths.append(int(saddles[k]))
        left, right = other_end[k], other_end[k + 1]
        other_end[left], other_end[right] = right, left
        summit[left] = summit[right] = elder
    return np.array(births), np.array(deaths)
