package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"strings"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// source makes random values. Of the fields of a struct it fills the share density.
type source struct {
	*rand.Rand
	density float64
	inside  map[reflect.Type]int
}

func pick[T any](s *source, choices ...T) T {
	return choices[s.IntN(len(choices))]
}

func (s *source) text() string {
	return pick(s, "", "a", "name", "Name", "x.y/z", "é世界😀", "\"\\\n\t<&>", "nul\x00inside",
		strings.Repeat("long ", s.IntN(40)), fmt.Sprint(s.Int()))
}

func (s *source) digits(most int) string {
	var out strings.Builder
	for range s.IntN(most + 1) {
		out.WriteByte("0000123456789"[s.IntN(13)])
	}
	return out.String()
}

// quantityText is mostly valid.
func (s *source) quantityText() string {
	number := pick(s, s.digits(3), s.digits(5), s.digits(22), fmt.Sprint(int64(1)<<s.IntN(63)))
	if s.IntN(3) == 0 {
		number += "." + s.digits(pick(s, 3, 3, 14))
	}
	exponent := pick(s, "e", "E") + pick(s, "", "-", "+") + fmt.Sprint(s.IntN(25))
	return pick(s, "", "", "", "", "-", "+") + number + pick(s, "", "", "n", "u", "m", "m", "k", "M", "G", "T", "P", "E",
		"Ki", "Mi", "Gi", "Ti", "Pi", "Ei", exponent, exponent, pick(s, "K", "ki", "e", "e+", "mm", " ", "1e1.5", "Mi1", "-"))
}

// isFaithful is false for the huge quantities whose value Go changes in printing them.
func isFaithful(amount resource.Quantity) bool {
	again, err := resource.ParseQuantity(amount.String())
	return err == nil && again.Cmp(amount) == 0
}

func (s *source) quantity() resource.Quantity {
	for {
		if amount, err := resource.ParseQuantity(s.quantityText()); err == nil && isFaithful(amount) {
			return amount
		}
	}
}

func (s *source) time() time.Time {
	seconds := pick(s, 0, -1, s.Int64N(4e9), s.Int64N(2e11)-6e10)
	return pick(s, time.Time{}, time.Unix(seconds, 0), time.Unix(seconds, s.Int64N(1e9)))
}

// rawJSON is compact and sorted, since Go keeps these bytes while a tree keeps only their meaning.
func (s *source) rawJSON() []byte {
	return []byte(pick(s, `{}`, `{"a":[1,2.5,null],"f:b":{".":{}}}`, `[]`, `""`, `0`, `false`, `"é"`))
}

func (s *source) fillSpecial(target any) bool {
	switch value := target.(type) {
	case *resource.Quantity:
		*value = s.quantity()
	case *metav1.Time:
		value.Time = s.time()
	case *metav1.MicroTime:
		value.Time = s.time()
	case *intstr.IntOrString:
		*value = pick(s, intstr.FromString(s.text()), intstr.FromInt32(0), intstr.FromInt32(int32(s.Uint32())))
	case *metav1.FieldsV1:
		value.Raw = s.rawJSON()
	case *runtime.RawExtension:
		value.Raw = s.rawJSON()
	case *apiextensionsv1.JSON:
		value.Raw = s.rawJSON()
	case *[]byte:
		*value = []byte(pick(s, s.text(), "\xff\xc0\x80"))
	case *any:
		*value = s.text()
	default:
		return false
	}
	return true
}

func (s *source) fill(value reflect.Value) {
	if s.fillSpecial(value.Addr().Interface()) {
		return
	}
	switch value.Kind() {
	case reflect.Bool:
		value.SetBool(s.IntN(3) > 0)
	case reflect.Int32, reflect.Int64:
		value.SetInt(pick(s, 0, 1, -1, 127, 128, math.MaxInt32, math.MinInt32, math.MinInt64, s.Int64()))
	case reflect.Float64:
		value.SetFloat(pick(s, 0, 3, -0.5, 1e21, 1e-9, 0x1p60, s.NormFloat64()))
	case reflect.String:
		value.SetString(s.text())
	case reflect.Pointer:
		value.Set(reflect.New(value.Type().Elem()))
		s.fill(value.Elem())
	case reflect.Slice:
		length := pick(s, 0, 1, 1, 1, 1, 2)
		value.Set(reflect.MakeSlice(value.Type(), length, length))
		for i := range length {
			s.fill(value.Index(i))
		}
	case reflect.Map:
		value.Set(reflect.MakeMap(value.Type()))
		for range pick(s, 0, 1, 1, 3) {
			item := reflect.New(value.Type().Elem()).Elem()
			s.fill(item)
			value.SetMapIndex(reflect.ValueOf(s.text()).Convert(value.Type().Key()), item)
		}
	case reflect.Struct:
		s.fillStruct(value)
	}
}

// A type that holds itself gets sparser each time, and so ends.
func (s *source) fillStruct(value reflect.Value) {
	density := s.density * math.Pow(0.1, float64(s.inside[value.Type()]))
	s.inside[value.Type()]++
	for i := range value.NumField() {
		if s.Float64() < density {
			s.fill(value.Field(i))
		}
	}
	s.inside[value.Type()]--
}
