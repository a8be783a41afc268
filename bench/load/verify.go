package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/url"
	"strconv"
)

// eachPod reads a consistent list of the run's pods as JSON, a page at a time.
func (r *run) eachPod(visit func(json.RawMessage)) {
	c := r.server.dial()
	defer c.Close()
	var body bytes.Buffer
	for token := ""; ; body.Reset() {
		check(c.do(&call{method: "GET", path: r.podsPath + "?limit=2000&continue=" + url.QueryEscape(token),
			accept: jsonType, sink: func(p []byte) { body.Write(p) }}))
		var page struct {
			Metadata struct{ Continue string }
			Items    []json.RawMessage
		}
		check(json.Unmarshal(body.Bytes(), &page))
		for _, item := range page.Items {
			visit(item)
		}
		if token = page.Metadata.Continue; token == "" {
			return
		}
	}
}

// verifyStore, which is never timed, compares what is stored with what was acknowledged.
func (r *run) verifyStore() {
	var stored tally
	size := 0
	r.eachPod(func(item json.RawMessage) {
		if stored.count == len(r.pods) {
			fail("more pods stored than the %d created", len(r.pods))
		}
		r.verifyPod(stored.count, item)
		stored.add(r.pods[stored.count].version)
		size += len(item)
	})
	if stored.count != len(r.pods) {
		fail("%d pods stored, %d created", stored.count, len(r.pods))
	}
	r.out["digest"] = strconv.FormatUint(stored.hash, 10)
	r.out["pod_bytes_sent"] = len(r.appendPod(nil, 0))
	r.out["pod_bytes_served"] = size / len(r.pods)
}

func (r *run) verifyPod(pod int, item json.RawMessage) {
	var got struct {
		Metadata struct {
			Name, ResourceVersion string
			Annotations           struct{ Sequence string }
			ManagedFields         []struct{}
		}
		Spec struct {
			NodeName   string
			Containers []struct{}
		}
	}
	check(json.Unmarshal(item, &got))
	want, meta, node := r.pods[pod], got.Metadata, r.nodeName(r.nodeOf(pod))
	if meta.Name != podName(pod) || meta.ResourceVersion != strconv.FormatUint(want.version, 10) ||
		meta.Annotations.Sequence != strconv.Itoa(want.sequence) || len(meta.ManagedFields) == 0 ||
		got.Spec.NodeName != node || len(got.Spec.Containers) != 2 {
		fail("item %d is %+v, want %s %+v", pod, got, podName(pod), want)
	}
	if pod%shards == 0 {
		var sent, whole struct{ Spec any }
		check(json.Unmarshal(fmt.Appendf(nil, podTemplate, pod, 0, node), &sent))
		check(json.Unmarshal(item, &whole))
		if !covers(whole.Spec, sent.Spec) {
			fail("item %d lacks some of the spec that was sent: %s", pod, item)
		}
	}
}

// covers says whether whole has all of part. It may have more, such as defaults.
func covers(whole, part any) bool {
	switch part := part.(type) {
	case map[string]any:
		members, _ := whole.(map[string]any)
		for name, value := range part {
			if !covers(members[name], value) {
				return false
			}
		}
	case []any:
		items, _ := whole.([]any)
		for i, item := range part {
			if i >= len(items) || !covers(items[i], item) {
				return false
			}
		}
	default:
		return whole == part
	}
	return true
}
