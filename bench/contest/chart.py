"""Draws lua-gpu's speed over each row's fastest peer, as bars on a logarithmic axis."""

import math

LEFT, TOP, ROW, DOUBLING = 190, 56, 20, 90
LEAST, MOST = -2, 3  # doublings
WINS, LOSES = ("#1f6fb4", "#8dbbe0"), ("#c8401e", "#eba48f")


def place(ratio: float) -> float:
    return LEFT + DOUBLING * (min(max(math.log2(ratio), LEAST), MOST) - LEAST)


def text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{words}</text>'


def draw(leads: dict[str, dict[str, float]], rivals: dict[str, str]) -> str:
    """`leads` has each host's ratios by row, and `rivals` each row's fastest peer."""
    right, bottom = place(2**MOST), TOP + ROW * len(rivals)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{right + 190:.0f}" height="{bottom + 12}"'
        ' font-family="sans-serif" font-size="12"><rect width="100%" height="100%" fill="white"/>',
        text(12, 20, f"Speed of lua-gpu over the fastest peer of each row. From dark to light: {', '.join(leads)}."),
    ]
    for doubling in range(LEAST, MOST + 1):
        x, colour = place(2**doubling), "#ddd" if doubling else "black"
        parts += [
            f'<path d="M{x:.0f} {TOP - 4}V{bottom}" stroke="{colour}"/>',
            text(x, TOP - 10, f"{2**doubling:g}", "middle"),
        ]
    for index, (row, rival) in enumerate(rivals.items()):
        y, ratios = TOP + ROW * index, [ratios[row] for ratios in leads.values()]
        for number, ratio in enumerate(ratios):
            start, end = sorted((place(1), place(ratio)))
            colour = (WINS if ratio >= 1 else LOSES)[number]
            parts.append(
                f'<rect x="{start:.1f}" y="{y + 2 + 8 * number}" width="{end - start:.1f}" height="8" fill="{colour}"/>'
            )
        figures = " / ".join(f"{ratio:.2f}" for ratio in ratios)
        parts += [
            text(LEFT - 10, y + 14, row.replace("`", ""), "end"),
            text(right + 10, y + 14, f"{figures}  of {rival}"),
        ]
    return "\n".join([*parts, "</svg>\n"])
