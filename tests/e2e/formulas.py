"""Evaluates a formula that a page lists, by Python's rules and not by whystall's."""

import re

WORD = re.compile(r"(?<![\w.])[A-Za-z_][^\s,()]*")
PYTHONS_OWN = {"if", "else", "and", "or", "min", "max", "ratio"}


def evaluate(lines, counts):
    """The value of the first line. It must need every other line and every count."""
    formulas = dict(line.split(" = ", 1) for line in lines)
    assert len(formulas) == len(lines) and not formulas.keys() & counts.keys()
    unused = formulas.keys() | counts.keys()

    def value(name):
        unused.discard(name)
        if name in counts:
            return float(counts[name])
        text = WORD.sub(
            lambda m: m[0] if m[0] in PYTHONS_OWN else repr(value(m[0])), formulas[name]
        )
        return eval(text, {"ratio": lambda part, whole: part / whole if whole else 0})

    figure = value(next(iter(formulas)))
    assert not unused
    return figure
