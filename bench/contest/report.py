"""Prints each row, and then the table and the targets, in Markdown."""

import json
import statistics
from dataclasses import dataclass
from pathlib import Path

import chart
import works
from contender import Contender
from race import Outcome


@dataclass
class Target:
    wanted: str
    figures: dict[str, tuple[str, bool]]  # for each host: what was measured, and whether that meets it


def milliseconds(seconds: float) -> str:
    return f"{1e3 * seconds:.{3 if seconds < 1e-3 else 2 if seconds < 1e-2 else 1 if seconds < 0.1 else 0}f}"


def print_outcome(outcome: Outcome) -> None:
    print(f"\n{outcome.work.name}, {outcome.dtype}: {outcome.work.title.format(outcome.size)}")
    for name, samples in outcome.samples.items():
        ratio = outcome.median(name) / outcome.median(next(iter(outcome.samples)))
        spread = f"({milliseconds(min(samples))} to {milliseconds(max(samples))})"
        print(f"  {name:20}{milliseconds(outcome.median(name)):>9} ms  {spread:20}{ratio:8.2f}x")


class Standings:
    def __init__(self, outcomes: list[Outcome], contenders: list[Contender]):
        self.rows = [one for one in outcomes if one.work in works.WORKS]
        # No peer has a vectorised sort, which its users would call, so a lead there is left out of every summary.
        self.ranked = [row for row in self.rows if row.work.name != "sort"]
        self.hosts = [one.name for one in contenders if one.is_ours and one.is_checked]
        self.peers = [one.name for one in contenders if not one.is_ours]
        # Of the fastest contender. A peak is its best run, but the best copy is partly from the cache.
        self.limits = {
            (one.work.name, one.dtype): one.operations / min(map(min, one.samples.values()))
            if one.work is works.PEAK
            else one.bytes_moved / min(map(one.median, one.samples))
            for one in outcomes
            if one.work in (works.COPY, works.PEAK) and one.samples
        }

    def fastest_peer(self, row: Outcome) -> str | None:
        return min((name for name in self.peers if name in row.samples), key=row.median, default=None)

    def leads(self, host: str, rival_of) -> dict[str, float]:
        """For each row that the rival has, the host's speed over the rival's."""
        rivals = ((row, rival_of(row)) for row in self.ranked)
        return {label(row): row.median(name) / row.median(host) for row, name in rivals if name in row.samples}

    def share(self, row: Outcome, host: str) -> float | None:
        peak = self.limits.get(("peak", "float64" if row.dtype == "float64" else "float32"))
        limit = peak if row.operations else row.copy_rate
        return limit and (row.operations or row.bytes_moved) / row.median(host) / limit

    def table(self) -> list[str]:
        names, lines = self.hosts + self.peers, []
        for row in self.rows:
            best = min(filter(row.samples.__contains__, names), key=row.median)
            cells = [milliseconds(row.median(name)) if name in row.samples else "" for name in names]
            cells[names.index(best)] = f"**{cells[names.index(best)]}**"
            share = self.share(row, self.hosts[0]) if self.hosts else None
            lines.append(
                [label(row), *cells, f"{share:.0%} of {'peak' if row.operations else 'copy'}" if share else ""]
            )
        return markdown(["row", *names, "share"], lines)

    def targets(self) -> list[Target]:
        targets = []

        def add(wanted, figures_of, judge):
            figures = {host: figures_of(host) for host in self.hosts}
            if figures and all(figures.values()):
                targets.append(Target(wanted, {host: judge(figures[host]) for host in figures}))

        def mean(test):
            def judge(figures):
                value = statistics.geometric_mean(figures.values())
                return f"{value:.2f}", test(value)

            return judge

        def extreme(pick, test):
            def judge(figures):
                row = pick(figures, key=figures.get)
                return f"{figures[row]:.2f}, in {row}", test(figures[row])

            return judge

        def against(rival_of):
            return lambda host: self.leads(host, rival_of)

        def streaming(host):
            rows = (row for row in self.ranked if not row.operations)
            return {label(row): self.share(row, host) for row in rows if self.share(row, host)}

        def checks(host):
            return {row: 1 / lead for row, lead in self.leads(host, lambda _: host + ", unchecked").items()}

        for peer in ("Numba", "Taichi"):
            add(f"mean speed against {peer}: at least 2", against(lambda _, peer=peer: peer), mean(lambda x: x >= 2))
        add("mean speed against each row's fastest peer: above 1", against(self.fastest_peer), mean(lambda x: x > 1))
        add("the worst such row: at least 0.8", against(self.fastest_peer), extreme(min, lambda x: x >= 0.8))
        add("the worst memory-bound row: at least 0.9 of a copy", streaming, extreme(min, lambda x: x >= 0.9))
        add("mean time with checks over time without: at most 1.04", checks, mean(lambda x: x <= 1.04))
        add("the worst such row: at most 1.25", checks, extreme(max, lambda x: x <= 1.25))
        return targets


def label(row: Outcome) -> str:
    return f"`{row.work.name}` {row.dtype}"


def markdown(heading: list[str], lines: list[list[str]]) -> list[str]:
    return ["| " + " | ".join(cells) + " |" for cells in (heading, ["---"] * len(heading), *lines)]


def finish(outcomes: list[Outcome], contenders: list[Contender], trials: list[Target], folder: str | None) -> None:
    standings = Standings(outcomes, contenders)
    verdicts = [
        [target.wanted, *(text if is_met else f"**missed:** {text}" for text, is_met in target.figures.values())]
        for target in standings.targets() + trials
    ]
    limits = [
        f"{name} in {dtype}: {rate / 1e9:.1f} {'GB/s' if name == 'copy' else 'GFLOP/s'}"
        for (name, dtype), rate in standings.limits.items()
    ]
    lines = [*standings.table(), "", "; ".join(limits), "", *markdown(["target", *standings.hosts], verdicts), ""]
    print("", "Median milliseconds.", "", *lines, sep="\n")
    if folder:
        Path(folder).mkdir(parents=True, exist_ok=True)
        Path(folder, "tables.md").write_text("\n".join(lines))
        Path(folder, "samples.json").write_text(json.dumps({label(one): one.samples for one in outcomes}))
        rivals = {label(row): standings.fastest_peer(row) for row in standings.ranked}
        leads = {host: standings.leads(host, standings.fastest_peer) for host in standings.hosts}
        Path(folder, "peers.svg").write_text(chart.draw(leads, {row: name for row, name in rivals.items() if name}))
