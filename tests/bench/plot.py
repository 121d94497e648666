"""Draws how far each row is from its target, as SVG."""
import math
from collections.abc import Iterable, Iterator
from html import escape

from bench.measure import Row, Target

WIDTH, HEADER, PITCH, FOOTER = 860, 34, 38, 30
AXIS, PER_DOUBLING, MOST_DOUBLINGS = 480, 90, 2
# It brings its own background, since a page's theme need not be the browser's, which is all that an image can see.
STYLE = """
svg { font: 14px system-ui, sans-serif; --paper: #fff; --ink: #1f2328; --faint: #59636e; --rule: #d8dee4;
      --met: #0969da; --short: #bc4c00 }
@media (prefers-color-scheme: dark) {
  svg { --paper: #0d1117; --ink: #e6edf3; --faint: #9198a1; --rule: #30363d; --met: #4493f8; --short: #f0883e }
}
text { fill: var(--ink, #1f2328) } .note { fill: var(--faint, #59636e); font-size: 12px }
.paper { fill: var(--paper, #fff) } line { stroke: var(--rule, #d8dee4) } .target { stroke: var(--ink, #1f2328) }
.met { fill: var(--met, #0969da) } .short { fill: var(--short, #bc4c00) }
"""


def text(x: float, y: float, words: str, style: str = "label", anchor: str = "start") -> str:
    return f'<text x="{x:g}" y="{y:g}" class="{style}" text-anchor="{anchor}">{escape(words)}</text>'


def draw_scale(bottom: int) -> Iterator[str]:
    yield text(AXIS - 10, 20, "short of the target", "note", "end")
    yield text(AXIS + 10, 20, "beyond it", "note")
    for doublings in range(-MOST_DOUBLINGS, MOST_DOUBLINGS + 1):
        x = AXIS + doublings * PER_DOUBLING
        yield f'<line x1="{x}" x2="{x}" y1="{HEADER - 6}" y2="{bottom}" class="{"rule" if doublings else "target"}"/>'
        words = f"{2 ** abs(doublings)}x {'better' if doublings > 0 else 'worse'}" if doublings else "target"
        yield text(x, bottom + 18, words, "note", "middle")


def draw_row(top: int, row: Row, target: Target) -> Iterator[str]:
    margin = target.margin(row.ratio)
    length = max(2, min(abs(math.log2(margin)), MOST_DOUBLINGS) * PER_DOUBLING)
    left, verdict = (AXIS, "met") if margin >= 1 else (AXIS - length, "short")
    yield text(16, top + 15, row.title)
    yield text(16, top + 30, f"against {row.peer}", "note")
    yield f'<rect x="{left:.1f}" y="{top + 9}" width="{length:.1f}" height="18" class="{verdict}"/>'
    yield text(WIDTH - 130, top + 23, f"{row.ratio:.3g}x" if row.ratio < 100 else f"{row.ratio:.0f}x", verdict, "end")
    yield text(WIDTH - 118, top + 23, str(target), "note")


def plot(rows: Iterable[Row]) -> str:
    """Rows without a target are left out."""
    aimed = sorted(((row, row.target) for row in rows if row.target),
                   key=lambda pair: (pair[1].is_ceiling, not pair[0].title.startswith("Miss")))
    bottom = HEADER + PITCH * len(aimed)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {bottom + FOOTER}" width="{WIDTH}" role="img">',
        f"<title>Each benchmark's ratio against its target</title><style>{STYLE}</style>",
        '<rect width="100%" height="100%" rx="6" class="paper"/>',
        *draw_scale(bottom),
        *(part for n, (row, target) in enumerate(aimed) for part in draw_row(HEADER + PITCH * n, row, target)),
        "</svg>\n",
    ]
    return "\n".join(parts)
