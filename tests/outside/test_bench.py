"""`make bench` at its smallest, on listwatch alone; and what the report makes of known samples."""

import json
import sys
from xml.etree import ElementTree

import pytest

from harness import ROOT, peer, run


def compare(*arguments, **options):
    env = {"PYTHONPATH": f"{ROOT / 'tests/outside'}:{ROOT / 'bench'}"}
    return run(sys.executable, "-m", "compare", *arguments, env=env, **options)


def results(file, *figures, is_quick=False):
    listed = [
        {"quantity": name, "variant": "JSON", "settings": {"listwatch": "a machine"}}
        | {"samples": {"listwatch": ours, "peer": theirs}}
        for name, ours, theirs in figures
    ]
    file.write_text(json.dumps({"is_quick": is_quick, "figures": listed, "failures": {}}))
    return file


@pytest.fixture
def page(tmp_path):
    copy = tmp_path / "performance.md"
    copy.write_text((ROOT / "docs/performance.md").read_text())
    return copy


def cells(page, title):
    line = next(line for line in page.read_text().splitlines() if line.startswith(f"| {title} "))
    return [cell.strip() for cell in line.split("|")[3:-1]]


def test_every_row_is_measured_and_one_can_be_measured_again(tmp_path):
    peer("go")  # either skips the test if it is missing
    peer("etcd")
    file = tmp_path / "results.json"

    def measure(*flags):
        done = compare("measure", "--quick", "--alone", f"--results={file}", *flags, timeout=170)
        assert "not measured" not in done.stdout.lower()
        figures = json.loads(file.read_text())["figures"]
        return {(each["quantity"], each["variant"]): each["samples"] for each in figures}

    first = measure("--rows=targets,pods,watchers")
    second = measure("--rows=start", "--repeats=2")
    assert {key[0] for key in first if first[key] != second[key]} == {"start", "idle_memory"}
    assert len(second["start", ""]["listwatch"]) == 2


def test_the_report_judges_medians_and_prefers_later_results(tmp_path, page):
    earlier = results(tmp_path / "a", ("patch_cpu", [1], [900]), ("list_cpu", [4, 2, 9], [100]))
    later = results(tmp_path / "b", ("patch_cpu", [100], [3999]))
    compare("report", earlier, later, f"--page={page}")
    assert cells(page, "CPU per patch")[2:] == ["39.9×", "40×", "**missed**"]
    listing = cells(page, "CPU per list of 20,000 pods")
    assert listing == ["4.00 ms (2.00–9.00)", "100 ms (once)", "25.0×", "25×", "met"]
    assert cells(page, "idle memory")[-1] == "not measured"
    assert "39.9×" in ElementTree.parse(page.with_suffix(".svg")).getroot().itertext()


@pytest.mark.parametrize(("share", "outcome"), [(30, "**missed**"), (70, "met by CPU, 50.0×")])
def test_a_rate_is_judged_by_cpu_only_if_the_generator_limits_it(tmp_path, page, share, outcome):
    figures = [("create_rate", [10], [1]), ("create_cpu", [1], [50])]
    file = results(tmp_path / "a", *figures, ("create_generator", [share], [1]))
    compare("report", file, f"--page={page}")
    assert cells(page, "creates a second, 32 writers")[-1].startswith(outcome)


def test_quick_results_do_not_mix_with_real_ones(tmp_path, page):
    files = results(tmp_path / "a"), results(tmp_path / "b", is_quick=True)
    refused = compare("report", *files, f"--page={page}", check=False)
    assert refused.returncode == 1
    assert "--quick" in refused.stderr
