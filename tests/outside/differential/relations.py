"""Two servers never choose the same uids, versions or times, so answers are compared by how those
relate to one another: the same as before, new, later than, during the row."""

import json
import re
from datetime import datetime, timezone

RANDOM_UID = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}")
TIME = re.compile(r"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(\.\d{6})?Z")
VERSION = re.compile(r"[1-9]\d*")
GENERATED_SUFFIX = "[bcdfghjklmnpqrstvwxz2456789]{5}"
MOST_GENERATED_PREFIX = 58
SERVICE_ADDRESS = re.compile(r"10\.\d+\.\d+\.\d+")
NODE_PORTS = range(30000, 32768)
# A time written in a row is older than this, and is compared as it is.
LITERAL_TIMES_END = datetime(2020, 1, 1, tzinfo=timezone.utc).timestamp()


def each_metadata(value):
    if isinstance(value, dict):
        if isinstance(value.get("metadata"), dict):
            yield value["metadata"]
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from each_metadata(item)


class Relations:
    """Rewrites one server's answers to one row, in order."""

    def __init__(self, started, ended):
        self.started = int(started)
        self.ended = ended
        self.versions = {}
        self.aliases = {}
        self.created = {}
        self.snapshot = None

    def describe(self, body, step, snapshot):
        self.snapshot = snapshot
        self.learn([metadata for metadata in each_metadata(body) if "name" in metadata], step)
        return self.rewrite(body)

    def learn(self, objects, step):
        versions = (metadata.get("resourceVersion", "") for metadata in objects)
        new = {int(text) for text in versions if VERSION.fullmatch(text)} - set(self.versions)
        for ordinal, version in enumerate(sorted(new)):
            later = sum(known > version for known in self.versions)
            order = f", older than {later} seen before" if later else ""
            self.versions[version] = f"version {step}.{ordinal}{order}"

        for metadata in objects:
            prefix = metadata.get("generateName", "")[:MOST_GENERATED_PREFIX]
            if prefix and re.fullmatch(re.escape(prefix) + GENERATED_SUFFIX, metadata["name"]):
                self.alias(metadata["name"], f"{prefix}generated")

    def alias(self, text, kind):
        count = sum(alias.startswith(f"({kind} ") for alias in self.aliases.values())
        return self.aliases.setdefault(text, f"({kind} {count})")

    def rewrite(self, value, name=""):
        if isinstance(value, list):
            return [self.rewrite(item, name) for item in value]
        if isinstance(value, dict):
            if value.get("kind") == "Status":
                value = without_messages(value)
            # A TokenRequest has its account's uid, but its own time.
            if value.get("kind") == "TokenRequest" and "metadata" in value:
                created = self.rewrite_time(value["metadata"].get("creationTimestamp") or "")
                value = value | {"metadata": value["metadata"] | {"creationTimestamp": None}}
                value["created"] = created
            if name == "metadata":
                value = self.rewrite_metadata(value)
            return {key: self.rewrite(value[key], key) for key in sorted(value)}
        if name in ("nodePort", "healthCheckNodePort") and value in NODE_PORTS:
            return self.alias(value, "port")
        if not isinstance(value, str):
            return value
        if name in ("clusterIP", "clusterIPs") and SERVICE_ADDRESS.fullmatch(value):
            return self.alias(value, "address")
        if name == "authentication.kubernetes.io/credential-id":
            return self.alias(value, "credential")
        if name == "storageVersionHash":  # the reference still stores some kinds as their beta
            return "(hash)"
        if value in self.aliases:
            return self.aliases[value]
        return RANDOM_UID.sub(lambda uid: self.alias(uid[0], "uid"), self.rewrite_time(value))

    def rewrite_metadata(self, metadata):
        result = dict(metadata)
        if VERSION.fullmatch(version := metadata.get("resourceVersion", "")):
            is_object = "name" in metadata
            result["resourceVersion"] = (
                f"({self.versions[int(version)]})" if is_object else self.position(version)
            )
        if isinstance(entries := metadata.get("managedFields"), list):
            result["managedFields"] = in_lasting_order(entries)
        if metadata.get("continue"):
            result["continue"] = "(token)"
        if deleted := metadata.get("deletionTimestamp"):
            grace = metadata.get("deletionGracePeriodSeconds", 0)
            result["deletionTimestamp"] = self.rewrite_time(deleted, ahead=grace)
        if (created := metadata.get("creationTimestamp")) and "uid" in metadata:
            if self.created.setdefault(metadata["uid"], created) != created:
                result["creationTimestamp"] = "(changed)"
        return result

    def position(self, version):
        """The version of a list or bookmark also moves with writes that are not the row's."""
        if version == self.snapshot:
            return "(the snapshot asked for)"
        passed = [known for known in self.versions if known <= int(version)]
        return f"(at or after {self.versions[max(passed)]})" if passed else "(before all seen)"

    def rewrite_time(self, text, ahead=0):
        """Times have whole seconds, so two of one row may or may not be equal."""
        if not (match := TIME.fullmatch(text)):
            return text
        seconds = datetime.fromisoformat(match[1] + "+00:00").timestamp() - ahead
        if not LITERAL_TIMES_END < seconds <= self.ended:
            return text
        when = "during" if seconds >= self.started else "before"
        return f"({when} the row{', in microseconds' if match[2] else ''})"


def in_lasting_order(entries):
    """managedFields are sorted by time, and two servers' seconds end at different steps. So entries
    that are in order by their own times are compared in order of their managers."""

    def by(*names):
        return lambda entry: [entry.get(name, "") for name in names]

    identity = ["manager", "apiVersion", "subresource"]
    if entries != sorted(entries, key=by("operation", "time", *identity)):
        return entries
    return sorted(entries, key=by("operation", *identity))


def without_messages(status):
    """Messages are in each server's own words. Causes come in no fixed order, and the reference
    repeats some."""
    result = status | ({"message": "(text)"} if status.get("message") else {})
    if causes := status.get("details", {}).get("causes"):
        texts = {json.dumps(cause | {"message": ""}, sort_keys=True) for cause in causes}
        result["details"] = status["details"] | {"causes": sorted(texts)}
    return result
