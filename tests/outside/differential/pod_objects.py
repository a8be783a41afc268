"""Parts of pods that the tables about pods and workloads share."""

import re

from .objects import POD_SPEC, PODS, pod
from .steps import post

MAIN = POD_SPEC["containers"][0]
AS_TABLE = {"Accept": "application/json;as=Table;v=v1;g=meta.k8s.io"}
CLAIM_SPEC = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}


def container(**members):
    return {"containers": [MAIN | members]}


def sized(**resources):
    return container(resources=resources)


def trying(*specs, **metadata):
    return [post(PODS, pod("p", spec, **metadata), dryRun="All") for spec in specs]


def rows_of(table):
    """A view of a table, without the ages of what the row has just made."""

    def settled(cell):
        return "(seconds)" if re.fullmatch(r"\d+s", str(cell)) else cell

    return {
        "columns": [column | {"description": ""} for column in table["columnDefinitions"]],
        "cells": [[settled(cell) for cell in row["cells"]] for row in table["rows"]],
        "conditions": [row.get("conditions") for row in table["rows"]],
    }


DOWNWARD = {"items": [{"path": "name", "fieldRef": {"fieldPath": "metadata.labels['app']"}}]}
SOURCES = {
    "azureDisk": {"diskName": "d", "diskURI": "https://disks.example.com/d"},
    "configMap": {"name": "c", "items": [{"key": "k", "path": "a/b"}]},
    "downwardAPI": DOWNWARD,
    "ephemeral": {"volumeClaimTemplate": {"spec": CLAIM_SPEC}},
    "hostPath": {"path": "/data"},
    "iscsi": {"targetPortal": "10.1.0.1", "iqn": "iqn.2001-04.com.example:disk", "lun": 0},
    "projected": {"sources": [{"downwardAPI": DOWNWARD}, {"serviceAccountToken": {"path": "t"}}]},
    "rbd": {"monitors": ["10.1.0.1"], "image": "i"},
    "scaleIO": {"gateway": "g", "system": "s", "volumeName": "v", "secretRef": {"name": "s"}},
    "secret": {"secretName": "s", "defaultMode": 0},
}
BUSY = MAIN | {
    "ports": [{"containerPort": 80, "name": "http"}],
    "env": [
        {"name": "a.b c", "valueFrom": {"fieldRef": {"fieldPath": "status.podIP"}}},
        {"name": "B", "valueFrom": {"resourceFieldRef": {"resource": "limits.cpu"}}},
    ],
    "resources": {"limits": {"cpu": "0.0001", "memory": "1Gi"}},
    "livenessProbe": {"httpGet": {"port": "http"}},
    "readinessProbe": {"grpc": {"port": 81}, "successThreshold": 2},
    "startupProbe": {"exec": {"command": ["true"]}, "periodSeconds": 0},
    "lifecycle": {"postStart": {"httpGet": {"port": 80}}, "preStop": {"sleep": {"seconds": 0}}},
    "volumeMounts": [{"name": "plain", "mountPath": "/plain"}],
}
# Something of everything that has a default.
FULL_SPEC = {
    "serviceAccountName": "account",
    "containers": [BUSY],
    "initContainers": [BUSY | {"name": "sidecar", "restartPolicy": "Always", "ports": []}],
    "volumes": [{"name": "plain"}, *({"name": key.lower(), key: SOURCES[key]} for key in SOURCES)],
}
