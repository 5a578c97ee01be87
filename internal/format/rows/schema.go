package rows

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A Kind is a family of types.
type Kind uint8

// The kinds. Whatever [Type] has beside its Kind is named here.
const (
	// KindOther is what only Avro can store: a union of several types, or a record within itself.
	KindOther Kind = iota
	KindNull
	KindBoolean
	KindInt     // Size, Unsigned
	KindFloat   // Size
	KindDecimal // Precision, Scale
	KindString
	KindJSON // a string that holds JSON
	KindBinary
	KindFixed // Size
	KindUUID
	KindDate
	KindTime      // Unit
	KindTimestamp // Unit, Instant
	KindList      // Fields has the element
	KindMap       // Fields has the key and the value
	KindStruct    // Fields
)

// A Type is what a column holds, beside nulls.
type Type struct {
	Kind              Kind
	Size              int // in bytes
	Unsigned, Instant bool
	Precision, Scale  int
	Unit              time.Duration
	Fields            []Field
}

// A Field is a column, or a part of one.
type Field struct {
	Name string
	Type
}

// MaxDepth is how deep types, and values, may nest.
const MaxDepth = 100

// Names lists the names of fields.
func Names(fields []Field) []string {
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = f.Name
	}
	return names
}

// ListOf is the type of a list.
func ListOf(element Type) Type { return Type{Kind: KindList, Fields: []Field{{"element", element}}} }

// MapOf is the type of a map.
func MapOf(key, value Type) Type {
	return Type{Kind: KindMap, Fields: []Field{{"key", key}, {"value", value}}}
}

// typeNames has what a schema calls each type, before any arguments. The commonest come first.
var typeNames = []Field{
	{"boolean", Type{Kind: KindBoolean}},
	{"int", Type{Kind: KindInt, Size: 4}},
	{"long", Type{Kind: KindInt, Size: 8}},
	{"float", Type{Kind: KindFloat, Size: 4}},
	{"double", Type{Kind: KindFloat, Size: 8}},
	{"string", Type{Kind: KindString}},
	{"binary", Type{Kind: KindBinary}},
	{"date", Type{Kind: KindDate}},
	{"decimal", Type{Kind: KindDecimal}},
	{"timestamp", Type{Kind: KindTimestamp, Instant: true}},
	{"local-timestamp", Type{Kind: KindTimestamp}},
	{"time", Type{Kind: KindTime}},
	{"list", Type{Kind: KindList}},
	{"map", Type{Kind: KindMap}},
	{"struct", Type{Kind: KindStruct}},
	{"int8", Type{Kind: KindInt, Size: 1}},
	{"int16", Type{Kind: KindInt, Size: 2}},
	{"uint8", Type{Kind: KindInt, Size: 1, Unsigned: true}},
	{"uint16", Type{Kind: KindInt, Size: 2, Unsigned: true}},
	{"uint32", Type{Kind: KindInt, Size: 4, Unsigned: true}},
	{"uint64", Type{Kind: KindInt, Size: 8, Unsigned: true}},
	{"float16", Type{Kind: KindFloat, Size: 2}},
	{"fixed", Type{Kind: KindFixed}},
	{"uuid", Type{Kind: KindUUID}},
	{"json", Type{Kind: KindJSON}},
	{"null", Type{Kind: KindNull}},
}

// otherName spells KindOther.
const otherName = "union"

var unitNames = map[time.Duration]string{time.Millisecond: "ms", time.Microsecond: "us", time.Nanosecond: "ns"}

// String spells the type as [ParseSchema] reads it, unless it is of KindOther.
func (t Type) String() string {
	i := slices.IndexFunc(typeNames, func(named Field) bool {
		return named.Kind == t.Kind && named.Instant == t.Instant && named.Unsigned == t.Unsigned && (named.Size == 0 || named.Size == t.Size)
	})
	if i < 0 {
		return otherName
	}
	switch name := typeNames[i].Name; {
	case t.Kind == KindDecimal:
		return fmt.Sprintf("%s(%d,%d)", name, t.Precision, t.Scale)
	case t.Kind == KindFixed:
		return fmt.Sprintf("%s(%d)", name, t.Size)
	case t.Kind == KindList:
		return fmt.Sprintf("%s<%s>", name, t.Fields[0].Type)
	case t.Kind == KindMap:
		return fmt.Sprintf("%s<%s,%s>", name, t.Fields[0].Type, t.Fields[1].Type)
	case t.Kind == KindStruct:
		return fmt.Sprintf("%s<%s>", name, SchemaString(t.Fields))
	case t.Unit != 0 && t.Unit != time.Microsecond:
		return fmt.Sprintf("%s(%s)", name, unitNames[t.Unit])
	default:
		return name
	}
}

// SchemaString spells columns as [ParseSchema] reads them.
func SchemaString(fields []Field) string {
	parts := make([]string, len(fields))
	for i, f := range fields {
		name, quoted := f.Name, strconv.Quote(f.Name)
		if name == "" || len(quoted) != len(name)+2 || strings.ContainsAny(name, ":,<>") || strings.TrimSpace(name) != name {
			name = quoted
		}
		parts[i] = fmt.Sprintf("%s:%s", name, f.Type)
	}
	return strings.Join(parts, ",")
}
