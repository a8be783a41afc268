"""Sends a row to both servers and reports where their answers differ."""

import contextlib
import difflib
import itertools
import json
import re
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import pytest

from harness import unique_name, wait_until

from .relations import Relations
from .steps import ADMINISTRATOR, Edited, merged

PLACEHOLDER = re.compile(r"<(ns|id)>|<(-?\d+)\.(uid|version|name|continue)([+-]\d+)?>")
EXACT_HEADERS = ["Content-Type", "Content-Encoding", "Retry-After"]
WATCH_PATIENCE = 20
SILENCE = "(the watch fell silent)"
MOST_STEPS_SHOWN = 6
MOST_LINES_SHOWN = 30


@dataclass
class Answer:
    status: int
    headers: dict
    body: object
    # The version that a list must have, having been asked for a snapshot.
    snapshot: str | None = None


def headers_that_matter(headers):
    result = {name: headers[name] for name in EXACT_HEADERS if name in headers}
    # What listwatch says of its own limits has no counterpart.
    warnings = [text for text in headers.get_all("Warning", []) if "listwatch stores" not in text]
    return result | ({"Warning": "(text)"} if warnings else {})


def decoded(text):
    try:
        return json.loads(text)
    except ValueError:
        return text


def is_routine_bookmark(event):
    return event["type"] == "BOOKMARK" and "annotations" not in event["object"]["metadata"]


class Player:
    """Plays one row on one cluster."""

    def __init__(self, cluster, names):
        self.cluster = cluster
        self.names = names
        self.answers = []

    def play(self, steps):
        if "<ns>" in repr(steps):
            self.cluster.api.create("/api/v1/namespaces", {"metadata": {"name": self.names["ns"]}})
        with contextlib.ExitStack() as open_watches:
            watches = []
            for step in steps:
                if step.method == "COMPACT":
                    self.cluster.compact()
                    self.answers.append(Answer(200, {}, None))
                elif step.method == "SETTLE":
                    self.cluster.settle_roles()
                    self.answers.append(Answer(200, {}, None))
                elif step.method == "WATCH":
                    watch = open_watches.enter_context(self.open_watch(step))
                    self.answers.append(
                        Answer(watch.status, headers_that_matter(watch.headers), [])
                    )
                    watches.append((step, watch, self.answers[-1]))
                elif step.until:
                    self.answers.append(self.request_until(step))
                else:
                    self.answers.append(self.request(step))
            for step, watch, answer in watches:
                answer.body = self.read_watch(watch, step)
        return self.answers

    def api(self, step):
        return self.cluster.api if step.user is ADMINISTRATOR else self.cluster.as_user(step.user)

    def request(self, step):
        path, body, headers, query = self.fill([step.path, step.body, step.headers, step.query])
        response = self.api(step).request(step.method, path, body, headers, **query)
        body = decoded(response.text)
        answer = Answer(response.status, headers_that_matter(response.headers), body)
        if page := re.fullmatch(r"<(-?\d+)\.continue>", step.query.get("continue", "")):
            answer.snapshot = self.fill(f"<{page[1]}.version>") or None
        elif query.get("resourceVersionMatch") == "Exact":
            answer.snapshot = query.get("resourceVersion")
        return answer

    def request_until(self, step):
        def attempt():
            answer = self.request(step)
            return answer if step.until(answer.body) else None

        return wait_until(attempt, f"{step.method} {step.path}", WATCH_PATIENCE)

    def open_watch(self, step):
        return self.api(step).watch(self.fill(step.path), step.headers, **self.fill(step.query))

    def read_watch(self, watch, step):
        if watch.status != 200:
            return decoded(watch.stream.read().decode())
        watch.set_timeout(WATCH_PATIENCE)
        # A routine bookmark may come at any moment; only one before a timeout is certain.
        if "timeoutSeconds" not in step.query:
            watch = itertools.filterfalse(is_routine_bookmark, watch)
        events = []
        try:
            events.extend(itertools.islice(watch, step.events))
        except TimeoutError:
            events.append(SILENCE)
        return events

    def fill(self, value):
        if isinstance(value, str):
            return PLACEHOLDER.sub(self.look_up, value)
        if isinstance(value, Edited):
            return merged(self.answers[value.step].body, self.fill(value.changes))
        if isinstance(value, dict):
            return {self.fill(name): self.fill(member) for name, member in value.items()}
        if isinstance(value, list):
            return [self.fill(item) for item in value]
        return value

    def look_up(self, placeholder):
        name, step, member, offset = placeholder.groups()
        if name:
            return self.names[name]
        body = self.answers[int(step)].body
        metadata = body.get("metadata", {}) if isinstance(body, dict) else {}
        value = metadata.get("resourceVersion" if member == "version" else member, "")
        return str(int(value) + int(offset)) if value and offset else value


def comparable(steps, answers, started):
    relations = Relations(started, time.time())
    result = []
    for number, (step, answer) in enumerate(zip(steps, answers, strict=True)):
        body = answer.body
        if answer.status >= 300 and isinstance(body, str):
            body = "(text)"
        elif answer.status < 300 and step.view:
            body = step.view(body)
        body = relations.describe(body, number, answer.snapshot)
        result.append({"status": answer.status, "headers": answer.headers, "body": body})
    return result


def describe(number, step):
    body = step.body if isinstance(step.body, str | bytes | Edited) else json.dumps(step.body)
    parts = [step.method, step.path, step.query, step.headers, step.body is not None and body]
    user = "" if step.user is ADMINISTRATOR else f" as {step.user}"
    return f"step {number}{user}: " + " ".join(f"{part!s:.300}" for part in parts if part)


def difference(expected, actual):
    texts = [json.dumps(side, indent=1, sort_keys=True).splitlines() for side in (expected, actual)]
    lines = [f"{line:.160}" for line in difflib.unified_diff(*texts, n=2, lineterm="")][3:]
    return "\n".join(lines[:MOST_LINES_SHOWN] + ["..."] * (len(lines) > MOST_LINES_SHOWN))


def find_differences(steps, reference, candidate):
    """Plays the row once. Returns a report, or None if the answers agree."""
    names = {"ns": unique_name("ns"), "id": unique_name("id")}
    started = time.time()
    with ThreadPoolExecutor(1) as beside:
        playing = beside.submit(Player(reference, names).play, steps)
        actual = Player(candidate, names).play(steps)
        expected = playing.result()

    for number, (step, answer) in enumerate(zip(steps, expected, strict=True)):
        fell_silent = step.method == "WATCH" and SILENCE in answer.body
        if fell_silent or (step.must_succeed and answer.status >= 300):
            fault = f"{describe(number, step)}\n{answer.body}"
            return f"the row fails on the reference itself\n{fault}"

    pairs = zip(
        comparable(steps, expected, started), comparable(steps, actual, started), strict=True
    )
    reports = [
        f"{describe(number, steps[number])}\n{difference(theirs, ours)}"
        for number, (theirs, ours) in enumerate(pairs)
        # Python's == would take 1 for 1.0, and for true.
        if json.dumps(theirs, sort_keys=True) != json.dumps(ours, sort_keys=True)
    ]
    heading = f"{len(reports)} of {len(steps)} answers differ (- reference, + listwatch)"
    return "\n\n".join([heading, *reports[:MOST_STEPS_SHOWN]]) if reports else None


def compare(steps, reference, candidate):
    """The reference's own caches and controllers race with a row, and times have whole seconds. So
    a difference must show twice, and one that shows only once is a warning."""
    if not (first := find_differences(steps, reference, candidate)):
        return
    if find_differences(steps, reference, candidate):
        pytest.fail(first, pytrace=False)
    warnings.warn(f"a difference did not repeat: {first}", stacklevel=1)


def row(name, *steps):
    return pytest.param(steps, id=name)


def table(*rows):
    """A test with a case for each row. Give it a name that starts with test_."""

    @pytest.mark.parametrize("steps", rows)
    def test(steps, reference, candidate):
        compare(steps, reference, candidate)

    return test
