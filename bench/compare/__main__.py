"""Measures listwatch beside the Go stack, or writes the results into the documentation."""

import argparse
import datetime
import os
import re
import resource
import signal
import sys
from collections.abc import Callable
from pathlib import Path

from harness import ROOT, go_program, peer, program, run
from harness.peers import MissingPeer

from . import chart, client_rows, growth_rows, server_rows, tables
from .results import OURS, THEIRS, Results
from .session import QUICK, Session, Sizes

Rows = dict[str, Callable[[Session], None]]
TARGET_ROWS: Rows = {
    "start": server_rows.start,
    **dict.fromkeys(server_rows.SHARED, server_rows.shared),
    "stored": server_rows.stored,
    "etcd": server_rows.on_etcd,
    "informer": client_rows.informer,
    "scheduler": client_rows.scheduler,
}
GROWTH_ROWS: Rows = {
    "pods": growth_rows.pods,
    "watchers": growth_rows.watchers,
    "cores": growth_rows.cores,
}
ROWS = TARGET_ROWS | GROWTH_ROWS
GROUPS = {"targets": TARGET_ROWS, "growth": GROWTH_ROWS, "all": ROWS}
RESULTS = ROOT / "build/bench.json"


def parse_rows(text: str) -> list[str]:
    names = [row for name in text.split(",") for row in GROUPS.get(name, [name])]
    for name in names:
        if name not in ROWS:
            raise argparse.ArgumentTypeError(f"{name!r} is none of {', '.join([*GROUPS, *ROWS])}")
    return [row for row in ROWS if row in names]


def parse_count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a count of at least 1")
    return int(text)


def describe_settings(is_alone: bool) -> dict[str, str]:
    def version(path: Path) -> str:
        numbers = re.findall(r"\d+\.\d+\.\d+", run(path, "--version").stdout)
        return f"{path.name} {numbers[0]}"

    models = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    machine = f"{len(os.sched_getaffinity(0))} cores of {(models or [os.uname().machine])[0]}"
    versions = {OURS: [version(program())]}
    if not is_alone:
        client_go = re.findall(r"client-go v\S+", (ROOT / "tests/go/go.mod").read_text())
        servers = map(peer, ["kube-apiserver", "etcd", "kube-scheduler"])
        versions[THEIRS] = [*map(version, servers), *client_go]
    where = f"measured on {datetime.date.today()}, on {machine}"
    return {side: f"{', '.join(names)}: {where}" for side, names in versions.items()}


def measure(options: argparse.Namespace) -> int:
    file = options.results or (RESULTS.with_stem("bench-quick") if options.quick else RESULTS)
    results = Results.read(file) if file.exists() else Results(options.quick)
    results.merge(Results(options.quick, failures={row: [] for row in options.rows}))

    print("Building the Go programs", flush=True)
    go_program("bench/load")
    if "informer" in options.rows and not options.alone:
        go_program("tests/go/pod_informer")
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))

    session = Session(
        rows=options.rows,
        repeats=options.repeats or (1 if options.quick else 3),
        sizes=QUICK if options.quick else Sizes(),
        is_alone=options.alone,
        settings=describe_settings(options.alone),
        file=file,
        results=results,
    )
    for experiment in dict.fromkeys(ROWS[row] for row in options.rows):
        experiment(session)
    for name, text in tables.sections(results).items():
        print(f"\n{name.capitalize()}\n\n{text}")
    print(f"\nEach cell is a median (least–most). The samples are in {file}")
    return 1 if session.has_failed else 0


def report(options: argparse.Namespace) -> int:
    results, *later = map(Results.read, options.results)
    for each in later:
        results.merge(each)
    page = options.page.read_text()
    for name, text in tables.sections(results).items():
        opening, closing = f"<!-- bench: {name} -->", "<!-- bench: end -->"
        before, _, rest = page.partition(opening)
        _, found, after = rest.partition(closing)
        if not found:
            raise ValueError(f"{options.page} lacks {opening}, or {closing} after it")
        page = f"{before}{opening}\n\n{text}\n\n{closing}{after}"
    options.page.write_text(page)
    options.page.with_suffix(".svg").write_text(chart.draw(results))
    print(f"Wrote {options.page} and {options.page.with_suffix('.svg')}")
    return 0


def main() -> int:
    parser = argparse.ArgumentParser(prog="compare", description=__doc__)
    commands = parser.add_subparsers(required=True, dest="command")

    command = commands.add_parser("measure", help="make bench")
    command.set_defaults(act=measure)
    rows = f"some of {', '.join([*GROUPS, *ROWS])}, with commas between; by default, targets"
    command.add_argument("--rows", type=parse_rows, default="targets", help=rows)
    command.add_argument("--repeats", type=parse_count, help="by default 3, or 1 with --quick")
    command.add_argument("--quick", action="store_true", help="tiny sizes, to see that it works")
    command.add_argument("--alone", action="store_true", help="listwatch without its peers")
    command.add_argument("--results", type=Path, help="the file to update: build/bench.json")

    command = commands.add_parser("report", help="make bench-report")
    command.set_defaults(act=report)
    command.add_argument("results", type=Path, nargs="*", default=[RESULTS], help="later ones win")
    command.add_argument("--page", type=Path, default=ROOT / "docs/performance.md")

    options = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return int(options.act(options))
    except (MissingPeer, OSError, ValueError) as failure:
        print(f"compare: {failure}", file=sys.stderr)
    except KeyboardInterrupt:
        print("compare: stopped; the steps that had ended are saved", file=sys.stderr)
    return 1


if __name__ == "__main__":
    sys.exit(main())
