package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"time"
)

// A node has room for podsPerNode of these pods, by their CPU. One node in
// spareEvery is outside the pool that they ask for.
const (
	podsPerNode, spareEvery = 16, 10

	nodeTemplate = `{"apiVersion":"v1","kind":"Node",` +
		`"metadata":{"name":%[1]q,"labels":{"kubernetes.io/hostname":%[1]q,"pool":%[2]q}},` +
		`"status":{"capacity":{"cpu":"4","memory":"32Gi","pods":"110"},"conditions":[{"type":"Ready","status":"True"}]}}`
	pendingTemplate = `{"apiVersion":"v1","kind":"Pod","metadata":{"name":%q,"labels":{"app":"checkout"}},` +
		`"spec":{"nodeSelector":{"pool":%q},"containers":[{"name":"app","image":"images.example.com/app:1",` +
		`"resources":{"requests":{"cpu":"250m","memory":"512Mi"}}}]}}`
)

// schedule times pods from the first create until a scheduler, which must be
// running, has bound them all. An operation is one pod.
func schedule(r *run) {
	if r.server.protobuf {
		fail("schedule speaks only JSON")
	}
	if room := (r.Nodes - (r.Nodes+spareEvery-1)/spareEvery) * podsPerNode; r.N > room {
		fail("%d nodes have room for %d pods", r.Nodes, room)
	}
	r.setUp()
	r.createNodes()
	bound := r.watchBindings()
	// Once a pod of the last node's pool is bound, the scheduler has started and knows every node.
	r.send(r.writers[0], "POST", "/api/v1/nodes", jsonType, nodeTemplate, r.nodeName(r.Nodes), "last")
	r.untaint(r.writers[0], r.Nodes)
	r.send(r.writers[0], "POST", r.podsPath, jsonType, pendingTemplate, "first", "last")
	<-bound

	r.pods = make([]podState, r.N)
	r.out["schedule"] = r.measure(r.N, func() {
		r.writeAll(r.N, 0, func(_, pod int, buffer []byte) call {
			return call{method: "POST", path: r.podsPath, contentType: jsonType,
				body: fmt.Appendf(buffer, pendingTemplate, podName(pod), "shop")}
		})
		for range r.N {
			<-bound
		}
	})
	r.verifyPlacement()
}

func (r *run) createNodes() {
	parallel(len(r.writers), func(writer int) {
		for node := writer; node < r.Nodes; node += len(r.writers) {
			pool := "shop"
			if node%spareEvery == 0 {
				pool = "spare"
			}
			r.send(r.writers[writer], "POST", "/api/v1/nodes", jsonType, nodeTemplate, r.nodeName(node), pool)
			r.untaint(r.writers[writer], node)
		}
	})
}

// untaint does what the node controller would for a node that is ready.
func (r *run) untaint(c conn, node int) {
	r.send(c, "PATCH", "/api/v1/nodes/"+r.nodeName(node), mergePatchType, `{"spec":{"taints":null}}`)
}

// watchBindings sends on its channel once for each pod that gets a node.
func (r *run) watchBindings() <-chan struct{} {
	bound := make(chan struct{}, r.N+1)
	var partial []byte
	sink := func(p []byte) {
		partial = append(partial, p...)
		for {
			line, rest, whole := bytes.Cut(partial, []byte("\n"))
			if !whole {
				return
			}
			if hasType(line, `"type":"ADDED"`) {
				bound <- struct{}{}
			}
			partial = rest
		}
	}
	path := fmt.Sprintf("%s?watch=true&fieldSelector=spec.nodeName!%%3D&timeoutSeconds=%.0f", r.podsPath, time.Hour.Seconds())
	go func() {
		check(r.server.dial().do(&call{method: "GET", path: path, sink: sink}))
		fail("the watch on bindings ended")
	}()
	return bound
}

func (r *run) verifyPlacement() {
	loads := map[string]int{}
	r.eachPod(func(item json.RawMessage) {
		var pod struct{ Spec struct{ NodeName string } }
		check(json.Unmarshal(item, &pod))
		loads[pod.Spec.NodeName]++
	})
	var pool []int
	placed := 0
	for node := range r.Nodes {
		if node%spareEvery != 0 {
			pool = append(pool, loads[r.nodeName(node)])
			placed += loads[r.nodeName(node)]
		}
	}
	if placed != r.N || slices.Max(pool) > podsPerNode {
		fail("%d of %d pods are in their pool, and its fullest node has %d", placed, r.N, slices.Max(pool))
	}
	r.out["pods_per_node"] = figures{"least": slices.Min(pool), "most": slices.Max(pool)}
}
