package main

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// mostFields is SCHEMA_MOST_WIRE_FIELDS.
const mostFields = 64

var typeUse = regexp.MustCompile(`&(\w+_\w+)`)

var scalars = map[reflect.Kind]string{
	reflect.Bool:      "&boolean",
	reflect.Int32:     "&int32",
	reflect.Int64:     "&int64",
	reflect.Float64:   "&number",
	reflect.String:    "&string",
	reflect.Interface: "&any",
}

// The structs that have a JSON form of their own.
var opaqueTypes = map[string]string{
	"meta_v1_Time":             "SCHEMA_TIME",
	"meta_v1_MicroTime":        "SCHEMA_MICRO_TIME",
	"meta_v1_FieldsV1":         "SCHEMA_ANY",
	"api_resource_Quantity":    "SCHEMA_QUANTITY",
	"util_intstr_IntOrString":  "SCHEMA_INT_OR_STRING",
	"pkg_runtime_RawExtension": "SCHEMA_ANY",
	"apiextensions_v1_JSON":    "SCHEMA_ANY",
}

// typeTable collects the C definition of every struct that is used.
type typeTable struct {
	published map[string]definition
	defined   map[string]string
}

// field is a row of a struct, with the fields of inline structs among them.
type field struct {
	name string
	row  string
}

func newTypeTable(published map[string]definition) *typeTable {
	return &typeTable{published, map[string]string{}}
}

// identifier gives a name such as core_v1_Pod.
func identifier(t reflect.Type) string {
	return path.Base(path.Dir(t.PkgPath())) + "_" + path.Base(t.PkgPath()) + "_" + t.Name()
}

// publishedName gives a name such as io.k8s.api.core.v1.Pod.
func publishedName(t reflect.Type) string {
	return "io.k8s." + strings.ReplaceAll(strings.TrimPrefix(t.PkgPath(), "k8s.io/"), "/", ".") + "." + t.Name()
}

func hasMethod(t reflect.Type, name string) bool {
	_, found := reflect.PointerTo(t).MethodByName(name)
	return found
}

func orEmpty(facts *definition) definition {
	return *cmp.Or(facts, &definition{})
}

// use returns a C expression for the schema of t, at a place of which OpenAPI says facts.
func (table *typeTable) use(t reflect.Type, facts definition) string {
	switch t.Kind() {
	case reflect.Pointer:
		return table.use(t.Elem(), facts)
	case reflect.Struct:
		table.define(t)
		return "&" + identifier(t)
	case reflect.Slice:
		return table.useList(t, facts)
	case reflect.Map:
		values := table.use(t.Elem(), orEmpty(facts.Values))
		if facts.MapType == "atomic" {
			return "ATOMIC_MAP(" + values + ")"
		}
		return "MAP(" + values + ")"
	}
	if len(facts.Enum) > 0 {
		return "ENUM(" + quoted(facts.Enum...) + ")"
	}
	if scalar, found := scalars[t.Kind()]; found {
		return scalar
	}
	panic("unsupported type " + t.String())
}

func (table *typeTable) useList(t reflect.Type, facts definition) string {
	if t.Elem().Kind() == reflect.Uint8 {
		return "&base64"
	}
	items := table.use(t.Elem(), orEmpty(facts.Items))
	switch {
	case hasMethod(t, "Marshal"):
		return "WRAPPED_LIST(" + items + ")"
	case facts.ListType == "map":
		return "KEYED_LIST(" + items + ", " + quoted(facts.ListKeys...) + ")"
	case facts.ListType == "set":
		return "SET(" + items + ")"
	}
	return "LIST(" + items + ")"
}

func (table *typeTable) define(t reflect.Type) {
	id, name := identifier(t), publishedName(t)
	if _, found := table.defined[id]; found {
		return
	}
	table.defined[id] = "" // it may refer to itself
	switch {
	case opaqueTypes[id] != "":
		table.defined[id] = fmt.Sprintf("static const schema %s = {%s, %q};\n", id, opaqueTypes[id], name)
	case strings.HasPrefix(t.Name(), "JSONSchemaPropsOr"):
		table.defined[id] = table.union(t)
	case hasMethod(t, "MarshalJSON"):
		panic(name + " has a JSON form of its own")
	default:
		table.defined[id] = table.structure(t)
	}
}

func protobufNumber(member reflect.StructField) string {
	if parts := strings.Split(member.Tag.Get("protobuf"), ","); len(parts) > 1 {
		return parts[1]
	}
	return "0"
}

func (table *typeTable) union(t reflect.Type) string {
	text := fmt.Sprintf("static const schema %s = {SCHEMA_ANY, %q, EITHER(\n", identifier(t), publishedName(t))
	for i := range t.NumField() {
		text += table.row(t.Field(i), t.Field(i).Name, definition{})
	}
	return text + ")};\n"
}

// keyTag is json_tag_of() of src/core/json/key.h, which a C initialiser cannot call.
func keyTag(name string) string {
	tag := [8]byte{7: byte(min(len(name), 0xff))}
	copy(tag[:7], name)
	return fmt.Sprintf("0x%x", tag)
}

func (table *typeTable) row(member reflect.StructField, name string, owner definition) string {
	facts := owner.Properties[name]
	options := strings.Split(member.Tag.Get("json"), ",")[1:]
	strategies := strings.Split(member.Tag.Get("patchStrategy"), ",")
	mergeKey := member.Tag.Get("patchMergeKey")

	cells := []string{quoted(name), keyTag(name), table.use(member.Type, facts), protobufNumber(member)}
	add := func(applies bool, cell string) {
		if applies {
			cells = append(cells, cell)
		}
	}
	add(member.Type.Kind() == reflect.Pointer, "POINTER")
	add(slices.Contains(options, "omitempty"), "OMIT_EMPTY")
	add(slices.Contains(options, "omitzero"), "OMIT_ZERO")
	add(slices.Contains(owner.Required, name), "REQUIRED")
	add(slices.Contains(strategies, "merge"), "MERGE")
	add(slices.Contains(strategies, "retainKeys"), "RETAIN_KEYS")
	add(slices.Contains(strategies, "replace"), "REPLACE")
	add(mergeKey != "", "MERGE_KEY("+quoted(mergeKey)+")")
	add(facts.MapType == "atomic", "ATOMIC")
	add(facts.MapType == "granular", "GRANULAR")
	add(facts.Default != nil, "DEFAULT("+quoted(string(facts.Default))+")")
	return "    {" + strings.Join(cells, ", ") + "},\n"
}

// flatten returns the fields of t, and its protobuf layout: names of fields, NEST(n) and END.
func (table *typeTable) flatten(t reflect.Type, owner definition) (fields []field, layout []string) {
	members := make([]reflect.StructField, t.NumField())
	for i := range members {
		members[i] = t.Field(i)
	}
	slices.SortStableFunc(members, func(a, b reflect.StructField) int {
		first, _ := strconv.Atoi(protobufNumber(a))
		second, _ := strconv.Atoi(protobufNumber(b))
		return first - second
	})

	for _, member := range members {
		name, _, _ := strings.Cut(member.Tag.Get("json"), ",")
		if name == "-" {
			continue
		}
		var steps []string
		if name == "" && member.Anonymous {
			inner, innerLayout := table.flatten(member.Type, owner)
			fields = append(fields, inner...)
			steps = slices.Concat([]string{"NEST(" + protobufNumber(member) + ")"}, innerLayout, []string{"END"})
		} else {
			name = cmp.Or(name, member.Name)
			fields = append(fields, field{name, table.row(member, name, owner)})
			steps = []string{name}
		}
		if protobufNumber(member) != "0" {
			layout = append(layout, steps...)
		}
	}
	return fields, layout
}

func (table *typeTable) structure(t reflect.Type) string {
	id, name := identifier(t), publishedName(t)
	fields, layout := table.flatten(t, table.published[name])
	if len(fields) > mostFields {
		panic(name + " has too many fields")
	}
	slices.SortFunc(fields, func(a, b field) int { return cmp.Compare(a.name, b.name) })

	var rows strings.Builder
	for position, field := range fields {
		rows.WriteString(field.row)
		if step := slices.Index(layout, field.name); step >= 0 {
			layout[step] = strconv.Itoa(position)
		}
	}
	cells := []string{"SCHEMA_STRUCT", quoted(name)}
	if len(fields) > 0 {
		cells = append(cells, "FIELDS(\n"+rows.String()+")")
	}
	if hasMethod(t, "Marshal") {
		cells = append(cells, "WIRE("+strings.Join(append(layout, "END"), ", ")+")")
	}
	if table.published[name].MapType == "atomic" {
		cells = append(cells, "ATOMIC")
	}
	return fmt.Sprintf("static const schema %s = {%s};\n", id, strings.Join(cells, ", "))
}

// write puts each type after those that it uses, and declares the few that are part of a cycle.
func (table *typeTable) write(out *strings.Builder) {
	started, declared := map[string]bool{}, map[string]bool{}
	var visit func(id string)
	visit = func(id string) {
		if started[id] {
			if !declared[id] {
				fmt.Fprintf(out, "static const schema %s;\n\n", id)
				declared[id] = true
			}
			return
		}
		started[id] = true
		for _, use := range typeUse.FindAllStringSubmatch(table.defined[id], -1) {
			visit(use[1])
		}
		out.WriteString(table.defined[id] + "\n")
		declared[id] = true
	}
	for _, id := range slices.Sorted(maps.Keys(table.defined)) {
		visit(id)
	}
}
