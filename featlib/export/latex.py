"""Tables for a LaTeX document, with users' text kept as text."""

Section = list[list[str]]  # rows of cells, set between two rules

_COMMANDS = {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "|": r"\textbar{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    # pdfLaTeX does not know the signs that Feature Lab itself writes.
    "−": "$-$",
    "–": "--",
    "×": r"$\times$",
    "·": r"$\cdot$",
    "²": "$^2$",
    "≥": r"$\geq$",
    "≤": r"$\leq$",
    "∞": r"$\infty$",
    "α": r"$\alpha$",
    "χ": r"$\chi$",
    "…": r"\ldots{}",
}
_ESCAPES = str.maketrans(_COMMANDS | {sign: "\\" + sign for sign in "{}&#_%$"})


def text(words: str) -> str:
    r"""
    >>> print(text(r"\input{a_b} × 5%"))
    \textbackslash{}input\{a\_b\} $\times$ 5\%
    """
    printable = "".join(sign if sign.isprintable() else " " for sign in words)
    return printable.translate(_ESCAPES)


def tabular(sections: list[Section]) -> str:
    columns = "l" + "c" * (len(sections[0][0]) - 1)
    lines = [rf"\begin{{tabular}}{{{columns}}}", r"\hline"]
    for section in filter(None, sections):
        lines += map(_row, section)
        lines.append(r"\hline")
    return "\n".join([*lines, r"\end{tabular}"])


def _row(cells: list[str]) -> str:
    line = " & ".join(map(text, cells)) + r" \\"
    # Straight after a line break, these would be read as its options.
    return "{}" + line if line.lstrip().startswith(("[", "*")) else line
