// Package identity turns options into keys that stay the same from one release
// to the next, for fingerprints and for caches.
//
// A key depends on values alone: not on the order of a struct's fields, on
// addresses, or on fields that hold their zero value. So a new option leaves the
// key of every job that does not use it as it was.
package identity

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// Of returns the key of v, which is made of structs, pointers, slices, maps of
// plain values, and plain values.
//
// A field that is tagged `identity:"-"` is left out. That is for one that cannot
// change a result, or that planning works out from the data and the other fields.
func Of(v any) string {
	var key strings.Builder
	spell(&key, reflect.ValueOf(v))
	return key.String()
}

func spell(key *strings.Builder, v reflect.Value) {
	switch kind := v.Kind(); {
	case kind == reflect.Struct:
		spellStruct(key, v)
	case kind == reflect.Pointer && !v.IsNil():
		key.WriteByte('&')
		spell(key, v.Elem())
	case kind == reflect.Pointer:
		fmt.Fprintf(key, "(*%s)(nil)", nameOf(v.Type().Elem()))
	case kind == reflect.Slice && v.IsNil():
		fmt.Fprintf(key, "[]%s(nil)", nameOf(v.Type().Elem()))
	case kind == reflect.Slice:
		fmt.Fprintf(key, "[]%s{", nameOf(v.Type().Elem()))
		for i := range v.Len() {
			if i > 0 {
				key.WriteString(", ")
			}
			spell(key, v.Index(i))
		}
		key.WriteByte('}')
	default:
		fmt.Fprintf(key, "%#v", v) // which sorts a map
	}
}

// spellStruct gives the fields that version 1 had, and then the others that are set, by name.
func spellStruct(key *strings.Builder, v reflect.Value) {
	names := strings.Fields(version1[v.Type().String()].fields)
	released := len(names)
	for field, value := range v.Fields() {
		if !value.IsZero() && field.Tag.Get("identity") != "-" && !slices.Contains(names, field.Name) {
			names = append(names, field.Name)
		}
	}
	slices.Sort(names[released:])
	key.WriteString(nameOf(v.Type()) + "{")
	for i, name := range names {
		if i > 0 {
			key.WriteString(", ")
		}
		key.WriteString(name + ":")
		spell(key, v.FieldByName(name))
	}
	key.WriteByte('}')
}

// nameOf is empty for a struct that version 1 did not have, so it can be renamed.
func nameOf(t reflect.Type) string {
	if t.Kind() == reflect.Struct {
		return version1[t.String()].name
	}
	return t.String()
}
