package main

// Just enough of Kubernetes' protobuf to send pod.json and to find the versions
// in what comes back. The generated types would cost more than a fast server does.

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

const (
	jsonType, protobufType = "application/json", "application/vnd.kubernetes.protobuf"

	magic                = "k8s\x00"
	wireVarint, wireSize = 0, 2

	envelopeType, envelopeObject       = 1, 2
	objectMetadata, metadataVersion    = 1, 6
	listMetadata, listVersion          = 1, 2
	eventType, eventObject, rawContent = 1, 2, 1
)

// A member says where a JSON member goes in a message.
type member struct {
	path    []int // field numbers; more than one where JSON inlines a message
	members shape // of a message; nil for a scalar or a map
}

type shape map[string]member

func at(path ...int) member            { return member{path: path} }
func (m member) of(inner shape) member { return member{m.path, inner} }

// podShape covers what pod.json uses. The member "*" stands for a map's values.
var podShape = func() shape {
	texts, quantities := shape{"*": at(2)}, shape{"*": at(2, 1)}
	probe := shape{
		"httpGet":             at(1, 2).of(shape{"path": at(1), "port": at(2)}),
		"tcpSocket":           at(1, 3).of(shape{"port": at(1)}),
		"initialDelaySeconds": at(2), "periodSeconds": at(4),
	}
	source := shape{
		"fieldRef":     at(1).of(shape{"fieldPath": at(2)}),
		"secretKeyRef": at(4).of(shape{"name": at(1, 1), "key": at(2)}),
	}
	container := shape{
		"name": at(1), "image": at(2), "args": at(4),
		"ports":         at(6).of(shape{"name": at(1), "containerPort": at(3)}),
		"env":           at(7).of(shape{"name": at(1), "value": at(2), "valueFrom": at(3).of(source)}),
		"resources":     at(8).of(shape{"limits": at(1).of(quantities), "requests": at(2).of(quantities)}),
		"volumeMounts":  at(9).of(shape{"name": at(1), "readOnly": at(2), "mountPath": at(3)}),
		"livenessProbe": at(10).of(probe), "readinessProbe": at(11).of(probe),
	}
	volume := shape{
		"name":      at(1),
		"emptyDir":  at(2, 2).of(shape{"sizeLimit": at(2, 1)}),
		"secret":    at(2, 6).of(shape{"secretName": at(1)}),
		"configMap": at(2, 19).of(shape{"name": at(1, 1)}),
	}
	return shape{
		"metadata": at(1).of(shape{"name": at(1), "labels": at(11).of(texts), "annotations": at(12).of(texts)}),
		"spec": at(2).of(shape{
			"volumes": at(1).of(volume), "containers": at(2).of(container), "nodeName": at(10),
			"securityContext": at(14).of(shape{"runAsUser": at(2), "runAsNonRoot": at(3), "fsGroup": at(5)}),
		}),
	}
}()

// A piece is part of a message: fixed bytes, or a field whose content depends
// on the arguments of podTemplate.
type piece struct {
	fixed  []byte
	number int
	format string
	inner  []piece
}

// makeField puts a field's head before what b holds from start on.
func makeField(b []byte, start, number int) []byte {
	head := binary.AppendUvarint(make([]byte, 0, 2*binary.MaxVarintLen64), uint64(number<<3|wireSize))
	return slices.Insert(b, start, binary.AppendUvarint(head, uint64(len(b)-start))...)
}

func render(b []byte, pieces []piece, arguments ...any) []byte {
	for _, p := range pieces {
		start := len(b)
		switch {
		case p.number == 0:
			b = append(b, p.fixed...)
			continue
		case p.format != "":
			b = fmt.Appendf(b, p.format, arguments...)
		default:
			b = render(b, p.inner, arguments...)
		}
		b = makeField(b, start, p.number)
	}
	return b
}

// wrap makes pieces the content of a field, which is encoded now if it can be.
func wrap(number int, pieces ...piece) piece {
	if slices.ContainsFunc(pieces, func(p piece) bool { return p.number != 0 }) {
		return piece{number: number, inner: pieces}
	}
	return piece{fixed: makeField(render(nil, pieces), 0, number)}
}

func scalar(number int, value any) piece {
	var integer uint64
	switch value := value.(type) {
	case string:
		if strings.Contains(value, "%") {
			return piece{number: number, format: value}
		}
		return wrap(number, piece{fixed: []byte(value)})
	case float64:
		integer = uint64(value)
	case bool:
		if value {
			integer = 1
		}
	}
	return piece{fixed: binary.AppendUvarint(binary.AppendUvarint(nil, uint64(number<<3|wireVarint)), integer)}
}

func (m member) encode(name string, value any) (pieces []piece) {
	if len(m.path) > 1 {
		return []piece{wrap(m.path[0], member{m.path[1:], m.members}.encode(name, value)...)}
	}
	number := m.path[0]
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			pieces = append(pieces, m.encode(name, item)...)
		}
		return pieces
	case map[string]any:
		values, isMap := m.members["*"]
		if !isMap {
			return []piece{wrap(number, m.members.encode(value)...)}
		}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			pieces = append(pieces, wrap(number, scalar(1, key), values.encode(key, value[key])[0]))
		}
		return pieces
	}
	if name != "port" {
		return []piece{scalar(number, value)}
	}
	// An IntOrString is a tag and one of two fields.
	if _, isText := value.(string); isText {
		return []piece{wrap(number, scalar(1, true), scalar(3, value))}
	}
	return []piece{wrap(number, scalar(2, value))}
}

func (s shape) encode(object map[string]any) (pieces []piece) {
	for _, name := range slices.Sorted(maps.Keys(object)) {
		m, known := s[name]
		if !known {
			fail("pod.json: podShape lacks %q", name)
		}
		pieces = append(pieces, m.encode(name, object[name])...)
	}
	return pieces
}

// podPieces is podTemplate as protobuf, in its envelope.
var podPieces = func() []piece {
	var pod map[string]any
	check(json.Unmarshal(podSource, &pod))
	kind := wrap(envelopeType, scalar(1, pod["apiVersion"]), scalar(2, pod["kind"]))
	delete(pod, "apiVersion")
	delete(pod, "kind")
	return []piece{{fixed: []byte(magic)}, kind, wrap(envelopeObject, podShape.encode(pod)...)}
}()

// fieldHead reads the start of a field: its number, and the lengths of its head
// and its content. The head's is 0 if p ends too soon.
func fieldHead(p []byte) (number, head, size int) {
	tag, n := binary.Uvarint(p)
	if n <= 0 {
		return 0, 0, 0
	}
	value, m := binary.Uvarint(p[n:])
	if m <= 0 {
		return 0, 0, 0
	}
	if tag&7 == wireSize {
		size = int(value & (1<<40 - 1))
	}
	return int(tag >> 3), n + m, size
}

// find follows field numbers into a message. It returns nil if one is missing.
func find(p []byte, path ...int) []byte {
	for len(path) > 0 {
		number, head, size := fieldHead(p)
		if head == 0 || head+size > len(p) {
			return nil
		}
		if number == path[0] {
			p, path = p[head:head+size], path[1:]
		} else {
			p = p[head+size:]
		}
	}
	return p
}

// versionAt is the resourceVersion that path leads to, or 0.
func versionAt(p []byte, path ...int) uint64 {
	version, _ := strconv.ParseUint(string(find(p, path...)), 10, 64)
	return version
}

// protobufVersion is the resourceVersion of an object in its envelope, or 0.
func protobufVersion(p []byte) uint64 {
	envelope, found := bytes.CutPrefix(p, []byte(magic))
	if !found {
		return 0
	}
	return versionAt(envelope, envelopeObject, objectMetadata, metadataVersion)
}

// protobufList is listScanner's way through a list in protobuf.
type protobufList struct {
	*listScanner
	started bool
	left    int // bytes of the list itself; 0 outside it
}

func (l *protobufList) feed(p []byte) {
	l.size += len(p)
	l.tail = append(l.tail, p...)
	rest := l.tail
	if !l.started {
		if rest, l.started = bytes.CutPrefix(rest, []byte(magic)); !l.started {
			return
		}
	}
	for {
		number, head, size := fieldHead(rest)
		if head > 0 && l.left == 0 && number == envelopeObject {
			rest, l.left = rest[head:], size
			continue
		}
		if head == 0 || head+size > len(rest) {
			break
		}
		if content := rest[head : head+size]; l.left > 0 {
			if l.left -= head + size; number == listMetadata {
				l.note(versionAt(content, listVersion))
			} else {
				l.note(versionAt(content, objectMetadata, metadataVersion))
			}
		}
		rest = rest[head+size:]
	}
	if len(rest) < len(l.tail) {
		l.tail = append(l.tail[:0], rest...)
	}
}
