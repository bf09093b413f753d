"""Draws docs/speed.svg from the first table of docs/performance.md, which is the output of compare.py."""

from itertools import dropwhile, takewhile
from math import log
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"
WIDTH, LEFT, RIGHT, TOP, ROW = 760, 170, 110, 56, 20
LEAST, MOST = 0.5, 100
PEERS = {"jax": "JAX", "torch": "PyTorch", "inductor": "Inductor"}


def speedups():
    lines = (DOCS / "performance.md").read_text(encoding="utf-8").splitlines()
    table = takewhile(lambda line: line.startswith("|"), dropwhile(lambda line: not line.startswith("|"), lines))
    rows = [[cell.strip() for cell in line.strip("|").split("|")] for line in table][2:]
    return sorted(((float(row[4]), row[0], PEERS[row[2]]) for row in rows), reverse=True)


def x(speedup):
    return round(LEFT + (WIDTH - LEFT - RIGHT) * log(speedup / LEAST) / log(MOST / LEAST), 1)


def text(left, top, words, anchor="start"):
    return f'<text x="{left}" y="{top}" text-anchor="{anchor}">{words}</text>'


def main():
    rows = speedups()
    bottom = TOP + ROW * len(rows)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom + 10}" width="{WIDTH}"',
        '  font-family="sans-serif" font-size="13" fill="#222">',
        '<rect width="100%" height="100%" fill="white"/>',
        text(WIDTH / 2, 20, "Speed-up over the fastest of JAX, PyTorch and Inductor", "middle"),
    ]
    for tick in (1, 2, 5, 10, 20, 50):
        colour = "#222" if tick == 1 else "#ddd"
        parts.append(f'<path d="M{x(tick)} {TOP - 4}V{bottom}" stroke="{colour}"/>')
        parts.append(text(x(tick), TOP - 10, f"{tick}&#215;", "middle"))
    for number, (speedup, name, peer) in enumerate(rows):
        top, end = TOP + ROW * number, x(speedup)
        colour = "#2b6cb0" if speedup >= 1 else "#c53030"
        parts.append(f'<path d="M{x(1)} {top + 3}H{end}v{ROW - 6}H{x(1)}z" fill="{colour}"/>')
        parts.append(text(LEFT - 8, top + 14, name, "end"))
        parts.append(text(round(max(end, x(1)) + 6, 1), top + 14, f"{speedup:.1f}&#215; {peer}"))
    (DOCS / "speed.svg").write_text("\n".join([*parts, "</svg>\n"]), encoding="utf-8")


if __name__ == "__main__":
    main()
