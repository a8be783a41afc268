"""The generated accessors: what they read, and what does not compile."""

import json

import pytest

from harness import ROOT, program, run

POD = {
    "apiVersion": "v1",
    "kind": "Pod",
    "metadata": {
        "name": "web",
        "creationTimestamp": "1970-01-01T00:01:00Z",
        "labels": {"example.com/app": "web", "tier": ""},
    },
    "spec": {
        "hostPID": True,
        "priority": 0,
        "terminationGracePeriodSeconds": 30,
        "containers": [
            {
                "args": ["a", "b"],
                "livenessProbe": {"httpGet": {"port": "http"}},
                "resources": {"requests": {"cpu": "250m"}},
            },
            {},
            {"resources": {"requests": {"cpu": "2"}}},
        ],
    },
}


def read(value):
    lines = run(program("tests/unit/typed_driver"), json.dumps(value)).lines()
    return dict(line.split("=") for line in lines)


def test_each_form_of_field_is_read():
    assert read(POD) == {
        "name": "web",
        "created": "60000",
        "label example.com/app": "web",
        "label tier": "",
        "has tier": "1",
        "hostPID": "1",
        "has priority": "1",
        "grace": "30",
        "argument": "b",
        "port": "http",
        "millicores": "2250",
    }


@pytest.mark.parametrize("change", [{"kind": "Node"}, {"apiVersion": "example.com/v1"}])
def test_another_kind_reads_as_absent(change):
    assert set(read(POD | change).values()) == {"", "0"}


@pytest.mark.parametrize("compiler", ["cc -std=c11 -x c", "c++ -std=c++11 -x c++"])
@pytest.mark.parametrize(
    ("expression", "complaint"),
    [
        ("lw_PodSpec_nodeName(lw_Pod_spec(lw_as_Pod(object)))", None),
        ("lw_PodSpec_nodename(lw_Pod_spec(lw_as_Pod(object)))", "lw_PodSpec_nodename"),
        ("lw_PodSpec_nodeName(lw_Pod_spec(lw_as_Node(object)))", "lw_Node"),
        ("lw_PodSpec_nodeName(lw_Pod_spec(object))", "lw_Pod"),
    ],
    ids=["right", "misspelt", "wrong kind", "no kind"],
)
def test_a_mistake_does_not_compile(compiler, expression, complaint):
    source = f"""#include <listwatch/typed.h>
        bool is_read(const lw_object *object) {{ return {expression} != 0; }}"""
    flags = ["-fsyntax-only", f"-I{ROOT}/include", f"-I{program().parent}/include"]
    built = run(*compiler.split(), *flags, "-", input=source, check=False)
    assert (built.returncode == 0) == (complaint is None), str(built)
    assert complaint in built.stderr if complaint else built.stderr == ""
