// Command oracle prints seeded random questions for the schema code, one JSON object a line, each
// with the answer of Go's own codecs. tests/outside/test_schema.py puts them to the C code.
//
//	oracle normalize|encode|decode|damage|watch|quantity SEED
package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	strictjson "sigs.k8s.io/json"

	"listwatch/schemagen/kinds"
)

// question is one line of output. Answer is absent if Go refuses the input.
type question struct {
	APIVersion string `json:"apiVersion,omitempty"`
	Kind       string `json:"kind,omitempty"`
	Input      any    `json:"input"`
	Answer     any    `json:"answer,omitempty"`
}

var (
	output    = json.NewEncoder(os.Stdout)
	codec     = protobuf.NewSerializer(kinds.Scheme, kinds.Scheme)
	densities = []float64{0, 0.3, 0.6, 0.6, 0.8, 1, 1}
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func ask(kind kinds.Kind, input, answer any) {
	check(output.Encode(question{kind.APIVersion, kind.Name, input, answer}))
}

func newObject(kind kinds.Kind) runtime.Object {
	return reflect.New(kind.Type).Interface().(runtime.Object)
}

// object gives a random object that a trip through JSON does not change.
func (s *source) object(kind kinds.Kind) runtime.Object {
	object := newObject(kind)
	s.fill(reflect.ValueOf(object).Elem())
	for range 2 {
		text := marshal(object)
		object = newObject(kind)
		check(strictjson.UnmarshalCaseSensitivePreserveInts(text, object))
	}
	object.GetObjectKind().SetGroupVersionKind(schema.FromAPIVersionAndKind(kind.APIVersion, kind.Name))
	return object
}

func marshal(value any) json.RawMessage {
	return must(json.Marshal(value))
}

// spoil changes about the share rate of the values in a tree. Only if isHarsh may their types change.
func (s *source) spoil(value any, rate float64, isHarsh bool) any {
	switch container := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(container)) {
			if s.Float64() >= rate {
				container[key] = s.spoil(container[key], rate, isHarsh)
			} else if s.IntN(2) == 0 {
				delete(container, key)
			} else {
				container[strings.ToUpper(key)] = container[key]
			}
		}
	case []any:
		for i := range container {
			container[i] = s.spoil(container[i], rate, isHarsh)
		}
	}
	if s.Float64() >= rate {
		return value
	}
	if isHarsh {
		return pick[any](s, "", "text", "QQ=", "QR==", "QU\nJD", " 1000m ", "0.5Gi", true, 0, 7, 1.5, 1<<31,
			1e21, []any{}, []any{1, nil}, map[string]any{}, "0001-01-01T00:00:00Z",
			"2024-02-29T23:30:00-01:30", "2024-01-01T00:00:00.123456+02:00", "2024-01-01T00:00:00.5Z", "2023-02-29T00:00:00Z")
	}
	switch value.(type) {
	case map[string]any, []any:
		return pick[any](s, nil, value, pick(s, nil, emptied(value)))
	case bool:
		return pick[any](s, nil, false)
	}
	return nil
}

func emptied(container any) any {
	if _, isArray := container.([]any); isArray {
		return []any{}
	}
	return map[string]any{}
}

func askToNormalize(s *source, kind kinds.Kind) {
	text := marshal(s.object(kind))
	for _, isHarsh := range []bool{false, true, true} {
		var tree map[string]any
		decoder := json.NewDecoder(bytes.NewReader(text))
		decoder.UseNumber()
		check(decoder.Decode(&tree))
		rate := 0.08
		if isHarsh {
			rate = 30 / float64(len(text))
		}
		s.spoil(tree, rate, isHarsh)

		object := newObject(kind)
		problems, err := strictjson.UnmarshalStrict(marshal(tree), object)
		if err != nil {
			ask(kind, tree, nil)
			continue
		}
		unknown := []string{}
		for _, problem := range problems {
			unknown = append(unknown, problem.(strictjson.FieldError).FieldPath())
		}
		ask(kind, tree, map[string]any{"object": object, "unknown": unknown})
	}
}

func askToEncode(s *source, kind kinds.Kind) {
	object := s.object(kind)
	ask(kind, object, must(runtime.Encode(codec, object)))
}

func askAboutBytes(kind kinds.Kind, data []byte) {
	var answer any
	if object, _, err := codec.Decode(data, nil, nil); err == nil {
		if text, err := json.Marshal(object); err == nil {
			answer = json.RawMessage(text)
		}
	}
	ask(kind, data, answer)
}

func askToDecode(s *source, kind kinds.Kind) {
	askAboutBytes(kind, must(runtime.Encode(codec, s.object(kind))))
}

func askAboutDamage(s *source, kind kinds.Kind) {
	data := must(runtime.Encode(codec, s.object(kind)))
	heading := len(kind.APIVersion) + len(kind.Name) + len("k8s\x00") + 7
	for range 3 {
		damaged := slices.Clone(data)
		damaged[heading+s.IntN(len(data)-heading)] ^= 1 << s.IntN(8)
		askAboutBytes(kind, damaged)
	}
}

func askToFrame(s *source, kind kinds.Kind) {
	object := s.object(kind)
	event := metav1.WatchEvent{Type: "MODIFIED", Object: runtime.RawExtension{Raw: must(runtime.Encode(codec, object))}}
	var frame bytes.Buffer
	must(protobuf.LengthDelimitedFramer.NewFrameWriter(&frame).Write(must(event.Marshal())))
	ask(kind, map[string]any{"type": event.Type, "object": object}, frame.Bytes())
}

func askAboutQuantities(s *source) {
	for range 20000 {
		text, other := s.quantityText(), s.quantity()
		amount, err := resource.ParseQuantity(text)
		input := []string{text, other.String()}
		if err != nil {
			ask(kinds.Kind{}, input, nil)
			continue
		}
		other = resource.MustParse(other.String())
		sum, rounded := amount.DeepCopy(), amount.DeepCopy()
		sum.Add(other)
		rounded.RoundUp(resource.Milli)
		if !isFaithful(amount) || !isFaithful(sum) {
			continue
		}
		answer := map[string]any{"text": amount.String(), "sum": sum.String(), "rounded": rounded.String(), "order": amount.Cmp(other)}
		// Go's results overflow beyond this, and below zero they depend on the spelling.
		if amount.Sign() >= 0 && amount.CmpInt64(1e15) < 0 {
			answer["value"], answer["thousandths"] = amount.Value(), amount.MilliValue()
		}
		ask(kinds.Kind{}, input, answer)
	}
}

func main() {
	topics := map[string]func(*source, kinds.Kind){
		"normalize": askToNormalize,
		"encode":    askToEncode,
		"decode":    askToDecode,
		"damage":    askAboutDamage,
		"watch":     askToFrame,
	}
	if len(os.Args) != 3 || (topics[os.Args[1]] == nil && os.Args[1] != "quantity") {
		fmt.Fprintln(os.Stderr, "usage: oracle normalize|encode|decode|damage|watch|quantity SEED")
		os.Exit(2)
	}
	topic, seed := os.Args[1], must(strconv.ParseUint(os.Args[2], 10, 64))
	s := &source{Rand: rand.New(rand.NewPCG(seed, 0)), inside: map[reflect.Type]int{}}
	if topic == "quantity" {
		askAboutQuantities(s)
		return
	}
	for _, kind := range kinds.All() {
		if kind.Name == "WatchEvent" || (kind.Name == "Table" && topic != "normalize") {
			continue // the first is no object, and the second has no protobuf form
		}
		for _, s.density = range densities {
			topics[topic](s, kind)
		}
	}
}
