"""Random small changes to an object, guided by its OpenAPI schema, and the ways to send one."""

import copy

WORDS = ["a", "b", "c"]
KEYED_LIST_CHANCE = 6
LEAVES = {
    "Quantity": ["1", "2Gi", "500m"],
    "IntOrString": [1, 2, "a", "50%"],
    "Time": ["2001-02-03T04:05:06Z", "2002-02-03T04:05:06Z"],
    "MicroTime": ["2001-02-03T04:05:06.000007Z"],
    "RawExtension": [{"a": {"b": 1}}, {"a": {"c": 2}}],
}
UNTYPED = [1, "a", [], [1], {}, {"a": 1}, {"b": 2}, {"a": {"b": 1}}, {"a": {"c": [1]}}]
METADATA = ["labels", "annotations", "finalizers", "ownerReferences"]
# listwatch acts on an aggregation rule, which kube-apiserver leaves to the controller manager.
LEFT_ALONE = {"apiVersion", "kind", "aggregationRule"}
# Strings that validation would nearly always refuse if they were one of WORDS.
STRINGS = {
    "apiVersion": ["example.com/v1"],
    "finalizers": [f"example.com/{word}" for word in WORDS],
    "ip": ["192.0.2.1", "192.0.2.2"],
    "mountPath": [f"/{word}" for word in WORDS],
    "path": [f"/{word}" for word in WORDS],
    "status": ["True", "False"],
}


class Shapes:
    """The schemas of one OpenAPI document."""

    def __init__(self, document):
        self.schemas = document["components"]["schemas"]

    def of_kind(self, api_version, kind):
        group, _, version = api_version.rpartition("/")
        wanted = {"group": group, "version": version, "kind": kind}
        return next(
            schema
            for schema in self.schemas.values()
            if wanted in schema.get("x-kubernetes-group-version-kind", [])
        )

    def resolve(self, schema):
        if not (reference := schema.get("allOf", [schema])[0].get("$ref")):
            return schema
        name = reference.rpartition("/")[2]
        target = self.schemas[name] | schema | {"name": name.rpartition(".")[2]}
        return {key: value for key, value in target.items() if key not in ("allOf", "$ref")}

    def member(self, schema, name):
        found = schema.get("properties", {}).get(name) or schema.get("additionalProperties")
        return self.resolve(found if isinstance(found, dict) else {})

    def item(self, schema):
        return self.resolve(schema.get("items", {}))


def list_keys(schema):
    return schema.get("x-kubernetes-list-map-keys", [])


class Editor:
    """The same seed makes the same choices for objects that differ only in their leaves."""

    def __init__(self, shapes, random):
        self.shapes = shapes
        self.random = random

    def new(self, schema, name):
        choose = self.random.choice
        if choices := LEAVES.get(schema.get("name")) or schema.get("enum"):
            return copy.deepcopy(choose(choices))
        match schema.get("type"):
            case None:
                return copy.deepcopy(choose(UNTYPED))
            case "string":
                return choose(
                    ["eA==", "eQ=="] if schema.get("format") else STRINGS.get(name, WORDS)
                )
            case "integer" | "number":
                return choose([0, 1, 2, 3, 80])
            case "boolean":
                return choose([True, False])
            case "array":
                return [self.new_item(schema, name)]
        value = self.with_members(schema, schema.get("required", []))
        return value if value and self.random.random() < 0.5 else self.edit(schema, value, name)

    def with_members(self, schema, names):
        return {name: self.new(self.shapes.member(schema, name), name) for name in names}

    def new_item(self, schema, name):
        shape = self.shapes.item(schema)
        item = self.new(shape, name)
        return self.with_members(shape, list_keys(schema)) | item if list_keys(schema) else item

    def edit(self, schema, value, name):
        """`value` with one change somewhere in it."""
        if isinstance(value, list):
            return self.edit_list(schema, value, name)
        if not isinstance(value, dict) or schema.get("name") in LEAVES:
            return self.new(schema, name)

        names = METADATA if schema.get("name") == "ObjectMeta" else schema.get("properties", WORDS)
        names = sorted(set(names) - LEFT_ALONE or names)
        weights = [self.weight(self.shapes.member(schema, n), value.get(n)) for n in names]
        return self.edit_member(schema, value, self.random.choices(names, weights)[0])

    def weight(self, schema, value):
        """Merging happens in what is there already, and most of all in lists with keys."""
        is_there = isinstance(value, dict | list)
        return 1 + 8 * is_there + KEYED_LIST_CHANCE * bool(list_keys(schema))

    def edit_member(self, schema, value, name):
        shape = self.shapes.member(schema, name)
        if value.get(name) is None:
            return value | {name: self.new(shape, name)}
        if name != "metadata" and self.random.random() < 0.1:
            return {key: member for key, member in value.items() if key != name}
        return value | {name: self.edit(shape, value[name], name)}

    def edit_list(self, schema, value, name):
        items = list(value)
        at = self.random.randrange(len(items)) if items else 0
        match self.random.choice(["add", "add", "edit", "edit", "edit", "remove", "shuffle"]):
            case "edit" if items:
                items[at] = self.edit(self.shapes.item(schema), items[at], name)
            case "remove" if items:
                del items[at]
            case "shuffle" if len(items) > 1:
                self.random.shuffle(items)
            case _:
                items.insert(self.random.randint(0, len(items)), self.new_item(schema, name))
        return items

    def configuration(self, schema, old, new, keep):
        """What has changed in `new`, and each other part with the chance `keep`."""

        def is_wanted(before, after):
            return self.random.random() < keep or before != after

        if "atomic" in (schema.get("x-kubernetes-map-type"), schema.get("x-kubernetes-list-type")):
            return new
        if isinstance(new, dict) and isinstance(old, dict):
            return {
                name: self.configuration(
                    self.shapes.member(schema, name), old.get(name), part, keep
                )
                for name, part in sorted(new.items())
                if is_wanted(old.get(name), part)
            }
        if not isinstance(new, list) or not isinstance(old, list):
            return new
        if not (keys := list_keys(schema)):
            is_set = schema.get("x-kubernetes-list-type") == "set"
            return [item for item in new if not is_set or is_wanted(item in old, True)]

        items = []
        for item in new:
            identity = {key: item[key] for key in keys if key in item}
            before = next((other for other in old if identity.items() <= other.items()), None)
            if is_wanted(before, item):
                items.append(
                    identity | self.configuration(self.shapes.item(schema), before, item, keep)
                )
        return items

    def strategic_patch(self, schema, old, new):
        result = {name: None for name in sorted(old) if name not in new}
        for name, after in sorted(new.items()):
            shape, before = self.shapes.member(schema, name), old.get(name)
            if before == after:
                continue
            if isinstance(before, dict) and isinstance(after, dict):
                result[name] = self.strategic_patch(shape, before, after)
            elif before and "merge" in shape.get("x-kubernetes-patch-strategy", ""):
                result |= self.strategic_list(shape, name, before, after)
            else:
                result[name] = after
        if self.random.random() < 0.1:
            result["$retainKeys"] = sorted(new)
        return result

    def strategic_list(self, schema, name, old, new):
        key = schema.get("x-kubernetes-patch-merge-key")
        named = [item for item in new if self.random.random() < 0.6 or item not in old]
        order = {f"$setElementOrder/{name}": [{key: i.get(key)} for i in named] if key else named}
        if not key:
            gone = [item for item in old if item not in new]
            return order | {name: named, f"$deleteFromPrimitiveList/{name}": gone}
        if self.random.random() < 0.1:
            return {name: [*new, {"$patch": "replace"}]}

        before = {item.get(key): item for item in reversed(old)}
        items = [
            self.strategic_patch(self.shapes.item(schema), before[item[key]], item)
            | {key: item[key]}
            if item.get(key) in before and key in item
            else item
            for item in named
        ]
        kept = [item.get(key) for item in new]
        items += [{key: value, "$patch": "delete"} for value in before if value not in kept]
        return {name: items} | (order if self.random.random() < 0.5 else {})


def merge_patch(old, new):
    if not isinstance(old, dict) or not isinstance(new, dict):
        return new
    return {
        name: merge_patch(old.get(name), new.get(name))
        for name in old | new
        if old.get(name) != new.get(name)
    }


def json_patch(old, new, path=""):
    if old == new:
        return []
    if isinstance(old, list) and isinstance(new, list):
        old, new = dict(enumerate(old)), dict(enumerate(new))
    elif not isinstance(old, dict) or not isinstance(new, dict):
        return [{"op": "test", "path": path, "value": old}, operation("replace", path, new)]

    def below(name):
        return f"{path}/{str(name).replace('~', '~0').replace('/', '~1')}"

    result = [{"op": "remove", "path": below(name)} for name in reversed(old) if name not in new]
    for name, part in new.items():
        is_new = name not in old
        result += (
            [operation("add", below(name), part)]
            if is_new
            else json_patch(old[name], part, below(name))
        )
    return result


def operation(name, path, value):
    return {"op": name, "path": path, "value": value}
