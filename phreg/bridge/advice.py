"""Messages and summaries are written for Python. This gives their advice as R would write it."""

import re

_OPTIONS = "method|cov_type|family|kernel|engine"
_BARE_OPTIONS = "groups|absorb|weights|counts|time|exposure|by"
_IN_R = {
    rf"\b({_OPTIONS})='(\w+)'": r'\1 = "\2"',
    rf"\b({_BARE_OPTIONS})=(?=[ .,]|$)": r"\1 =",
    r"bounds=\(-inf, inf\)": "bounds = c(-Inf, Inf)",
    r"bounds=\(lo, hi\)": "bounds = c(lo, hi)",
    r"(?<=such as )\(0, 1\)": "c(0, 1)",
    r"(?<=Give )\(lower, upper\)": "c(lower, upper)",
    r"(?<=region )\((.*?)\)(?= is empty)": r"c(\1)",
    r"(?<= )\.(to_frame\(\)|evidence\b)": "tidy()",
    r"(?<= )\.params\b": "coef()",
    r"(?<= )\.test\(\)": 'tidy(, "test")',
    r"(?<= )\.difference\(": "difference(",
    r"(?<= )\.curve\(\)": "curve_band()",
    r"(?<= )\.str\.strip\(\)": "trimws()",
    r"pd\.to_numeric or pd\.to_datetime": "as.numeric() or as.Date()",
    r"pd\.to_numeric": "as.numeric()",
    r"decimal= and na_values=": "dec = and na.strings =",
    r"pd\.Timedelta": "difftime",
    r"(?<=or write )C\(": "factor(",
    r"(?<=with )None(?= for)": "NA",
    r"missing='drop'": "na.action = na.omit",
    r"^exposure belongs": "An offset or exposure belongs",
    r"(?<=must be one of )False, True": "FALSE, TRUE",
}


def for_r(text: str) -> str:
    """Reword the phrases that name Python's syntax or functions."""
    for phrase, wording in _IN_R.items():
        text = re.sub(phrase, wording, text)
    return text
