"""Paired comparisons: how often ranges cover and gates fail, what pairing saves, and its speed."""

import itertools
import json
import tempfile
from contextlib import closing
from pathlib import Path

import click
import numpy as np
from playwright.sync_api import sync_playwright
from scipy import stats

from benchmarks.timing import command, seconds, typical
from tests.pair_simulation import AIRLINE_LIKE, fails_no_rise, paired, two_runs
from tests.support import SHARED, Server, add, chat, define, launch_chromium
from tracejury import Workspace
from tracejury.stats import pair_samples
from tracejury.stats.pair_samples import CHANGED, GAINED, UNCHANGED, Labelled
from tracejury.workflows.opening import exists, open_workspace

RUNS, AUDITS = 2000, 200
SIZES, TRIALS, RATES = (20, 50, 200), (1, 4), (0.02, 0.1, 0.25, 0.5)
LIKENESSES = (0, AIRLINE_LIKE, 1)
CHANGES = ((0, "evenly"), (0.05, "evenly"), (0.05, "wholly"), (0.2, "evenly"), (0.2, "wholly"))


def coverage(rng):
    print("Cases, trials: the worst and the mean coverage, and the most unchanged runs that failed a gate")
    for cases, trials in itertools.product(SIZES, TRIALS):
        covered, failed = [], []
        for rate, likeness, (change, how) in itertools.product(RATES, LIKENESSES, CHANGES):
            found = [paired(*two_runs(rng, cases, trials, rate, likeness, change, how)) for _ in range(RUNS)]
            ranges = _cached_ranges(found)
            covered.append(np.mean([low <= change <= high for _, low, high in ranges]))
            if not change:
                failed.append(np.mean([low > 0 for _, low, _ in ranges]))
        print(f"{cases}, {trials}: {min(covered):.3f}, {np.mean(covered):.3f}, {max(failed):.1%}", flush=True)


def _cached_ranges(found):
    """Few cases give the same differences again and again."""
    known = {}
    keys = [(each.values.tobytes(), each.shares.tobytes()) for each in found]
    for key, each in zip(keys, found, strict=True):
        if key not in known:
            known[key] = each.interval()
    return [known[key] for key in keys]


def airline_likeness():
    """The correlation of two trials of one task, by analysis of variance."""
    runs = json.loads((SHARED / "data" / "airline_runs.json").read_text())
    tasks = sorted({run["task_id"] for run in runs})
    rewards = np.array([[run["reward"] for run in runs if run["task_id"] == task] for task in tasks])
    trials = rewards.shape[1]
    between, within = trials * rewards.mean(axis=1).var(ddof=1), rewards.var(axis=1, ddof=1).mean()
    return float(rewards.mean()), float((between - within) / (between + (trials - 1) * within))


def power(rng):
    """The unpaired test is Welch's, on the cases' means, so it too allows for trials."""
    rate, likeness = airline_likeness() if SHARED.is_dir() else (0.3, AIRLINE_LIKE)
    print(f"Cases to find a rise of 10 points four times in five. Rate {rate:.2f}, likeness {likeness:.2f}")

    def unpaired(before, after):
        return after.mean() > before.mean() and stats.ttest_ind(after, before, equal_var=False).pvalue < 0.05

    def needed(trials, finds, is_paired):
        def runs(cases):
            first, second = (two_runs(rng, cases, trials, rate, likeness, 0.1) for _ in range(2))
            return first if is_paired else (first[0], second[1])

        sizes = np.geomspace(30, 500, 12).round().astype(int)
        powers = np.array([np.mean([finds(*runs(size)) for _ in range(400)]) for size in sizes])
        useful = (powers > 0.2) & (powers < 0.98)
        slope, start = np.polyfit(np.sqrt(sizes[useful]), stats.norm.ppf(powers[useful]), 1)
        return ((stats.norm.ppf(0.8) - start) / slope) ** 2

    for trials in (1, 2, 4):
        ours, theirs = needed(trials, fails_no_rise, True), needed(trials, unpaired, False)
        print(
            f"{trials} trials: paired {ours:.0f}, unpaired {theirs:.0f}, ratio {ours / theirs:.2f}",
            flush=True,
        )


def audits(rng):
    """The scorer errs on some traces, and may also invent a behavior in the new run alone."""
    print("Audits of 50 pairs. Cases, trials, change, errors, inventions: coverage, unchecked, width")
    for (cases, trials), change, (errs, invents) in itertools.product(
        ((50, 1), (50, 4), (1000, 1)), (0, 0.15), ((0.03, 0), (0.15, 0), (0.05, 0.2))
    ):
        audited, unchecked = [], []
        for _ in range(AUDITS):
            shares = two_runs(rng, cases, trials, 0.2, AIRLINE_LIKE, change)
            truth = np.array(
                [rng.permuted(np.arange(trials) < trials * side[:, None], axis=1).ravel() for side in shares]
            )
            said = truth ^ (rng.random(truth.shape) < errs)
            said[1] |= rng.random(said.shape[1]) < invents
            strata = np.select([said[0] == said[1], said[1]], [UNCHANGED, GAINED], CHANGED)
            order = pair_samples.drawing_order(strata, 50, rng)
            before, after = truth[:, order[:50]].astype(float)
            found = Labelled(strata[order], order // trials, before, after, np.zeros(50, bool))
            audited.append(pair_samples.difference(found))
            unchecked.append(paired(*said.reshape(2, cases, trials).mean(axis=2)).interval())
        covers = [
            np.mean([low <= change <= high for _, low, high in ranges]) for ranges in (audited, unchecked)
        ]
        width = np.mean([found.width for found in audited])
        print(
            f"{cases}, {trials}, {change}, {errs}, {invents}: {covers[0]:.3f}, {covers[1]:.3f}, {width:.2f}"
        )


def fill(folder, traces=100_000):
    """Two runs with a reward, a cost and three exact rules."""
    rng = np.random.default_rng(0)
    with closing(open_workspace(folder)) as context:
        rules = [
            {"id": f"rule{n}", "definition": f"Rule {n} holds.", "rule": {"where": f"cost>{n / 4}"}}
            for n in (1, 2, 3)
        ]
        define(context, behaviors=rules)
        for dataset in ("old", "new"):
            drawn = zip(rng.permutation(traces).tolist(), rng.random(traces).tolist(), strict=True)
            records = (
                chat(
                    f"{dataset}-{n}",
                    f"Where is order {n}?",
                    f"In depot {cost:.5f}.",
                    task_id=f"task-{n}",
                    reward=int(cost < 0.6),
                    cost=cost,
                )
                for n, cost in drawn
            )
            add(context, *records, dataset=dataset)
    with Workspace(folder) as workspace:
        for dataset in ("old", "new"):
            workspace.score(dataset, behaviors=[rule["id"] for rule in rules])


def speed(folder):
    def visit(page):
        page.goto("/compare?dataset=new")
        page.locator("[data-change]").first.wait_for()

    def read(page):
        page.locator("[data-change] [data-moved]").first.click()
        page.locator(".tj-parting").wait_for()

    with Workspace(folder) as workspace:
        taken = [seconds(lambda: workspace.comparing.changes("new", "old")) for _ in range(2)]
    print("Python: {:.2f} s, then {:.2f} s".format(*taken))
    taken = typical(lambda _: command(folder, "compare", "--baseline", "old", dataset="new"), 3)
    print(f"Command: {taken:.2f} s")
    with sync_playwright() as playwright, Server(folder) as server:
        page = launch_chromium(playwright).new_page(base_url=server.url)
        page.goto("/import")
        page.locator("input[type=file]").wait_for(state="attached")
        page.wait_for_timeout(3000)
        first = seconds(lambda: open_from_sidebar(page))
        print(f"Page: {first:.2f} s, then {seconds(lambda: visit(page)):.2f} s with a reload")
        print(f"A row's worst case, side by side: {seconds(lambda: read(page)):.2f} s")


def open_from_sidebar(page):
    page.get_by_test_id("stSidebar").get_by_role("link", name="Compare").click()
    page.locator("[data-change]").first.wait_for()


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(["coverage", "power", "audits", "speed"]))
@click.option("--folder", type=Path, help="Keep the large workspace here, and use it again.")
def main(parts, folder):
    for simulation in (power, coverage, audits):
        if simulation.__name__ in parts or not parts:
            simulation(np.random.default_rng(0))
    if "speed" in parts or not parts:
        with tempfile.TemporaryDirectory() as scratch:
            if not exists(folder := folder or Path(scratch) / "workspace"):
                fill(folder)
            speed(folder)


if __name__ == "__main__":
    main()
