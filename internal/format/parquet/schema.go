package parquet

import (
	"fmt"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"mrfs/internal/format/rows"
)

// A node is a value as a row shows it: a leaf, list, map or struct. The groups in which
// Parquet wraps the entries of lists and maps are not nodes.
type node struct {
	rows.Field
	// children match Fields.
	children []*node
	// The leaves below are [first, last] of the file's.
	first, last int
	// A definition level below present means null, and one below least cannot occur.
	least, present int32
	// repeat is the repetition level of the later entries of a list or map.
	repeat int32
}

// A leaf is a column as it is stored.
type leaf struct {
	path     string
	physical format.Type
	width    int // of a stored value; 0 for booleans and byte arrays
	logical  rows.Type
	levels
}

// levels are the greatest that a place in the schema allows.
type levels struct{ definition, repetition int32 }

func (l levels) optional() levels { return levels{l.definition + 1, l.repetition} }
func (l levels) repeated() levels { return levels{l.definition + 1, l.repetition + 1} }

// An element is a schema's entry, with those that the flat list puts below it.
type element struct {
	*format.SchemaElement
	parent   *element
	children []*element
}

// path names an element in errors. Only its end is kept, so that a long name above many
// leaves is not copied for each.
func (e *element) path() string {
	const most = 200
	path := e.Name[:min(len(e.Name), most)]
	for e = e.parent; e != nil && e.parent != nil && len(path) < most; e = e.parent {
		path = e.Name[:min(len(e.Name), most)] + "." + path
	}
	return strings.Clone(path)
}

func (e *element) repeats() bool { return e.RepetitionType.V == format.Repeated }

// cutElement takes one element and all below it off the front of a schema.
func cutElement(schema []format.SchemaElement, parent *element, depth int) (*element, []format.SchemaElement) {
	switch {
	case len(schema) == 0:
		corrupt("its schema ends too soon")
	case depth > 2*rows.MaxDepth+1: // a list takes two elements
		fail(fmt.Errorf("this Parquet file's schema nests more than %d deep", rows.MaxDepth))
	}
	e, rest := &element{SchemaElement: &schema[0], parent: parent}, schema[1:]
	for range e.NumChildren.V {
		var child *element
		child, rest = cutElement(rest, e, depth+1)
		e.children = append(e.children, child)
	}
	return e, rest
}

func (f *File) readSchema(schema []format.SchemaElement) {
	root, rest := cutElement(schema, nil, 0)
	if len(rest) > 0 {
		corrupt("its schema has fields that belong to no group")
	}
	for _, e := range root.children {
		n := f.field(e, levels{})
		f.nodes, f.Columns = append(f.nodes, n), append(f.Columns, n.Field)
	}
}

// field makes the node of an element whose parent is present at the levels above.
func (f *File) field(e *element, above levels) *node {
	switch e.RepetitionType.V {
	case format.Required:
		return f.value(e, above, above)
	case format.Optional:
		return f.value(e, above, above.optional())
	case format.Repeated:
		inner := above.repeated()
		return f.parent(e, rows.KindList, above, above, f.value(e, inner, inner))
	}
	corrupt("column %q is neither required, optional nor repeated", e.path())
	return nil
}

// value makes the node of one occurrence of an element, which is present at the levels own.
func (f *File) value(e *element, above, own levels) *node {
	if len(e.children) == 0 {
		l := newLeaf(e, own)
		f.leaves = append(f.leaves, l)
		i := len(f.leaves) - 1
		return &node{Field: rows.Field{Name: strings.Clone(e.Name), Type: l.logical}, first: i, last: i, least: above.definition, present: own.definition}
	}
	kind, entry, inner := rows.KindStruct, e.children[0], own.repeated()
	if len(e.children) == 1 && entry.repeats() {
		kind = logicalType(e.SchemaElement).Kind
	}
	switch {
	case kind == rows.KindMap && len(entry.children) == 2:
		return f.parent(e, rows.KindMap, above, own, f.field(entry.children[0], inner), f.field(entry.children[1], inner))
	case kind == rows.KindMap && len(entry.children) == 1, kind == rows.KindList && wrapsElement(entry):
		return f.parent(e, rows.KindList, above, own, f.field(entry.children[0], inner))
	case kind == rows.KindList:
		return f.parent(e, rows.KindList, above, own, f.value(entry, inner, inner))
	}
	children := make([]*node, len(e.children))
	for i, child := range e.children {
		children[i] = f.field(child, own)
	}
	return f.parent(e, rows.KindStruct, above, own, children...)
}

// wrapsElement tells today's lists from the older ones, in which the repeated entry is
// itself the element. These are the backward-compatibility rules of LogicalTypes.md.
func wrapsElement(entry *element) bool {
	return len(entry.children) == 1 && !entry.children[0].repeats() && entry.Name != "array" && entry.Name != entry.parent.Name+"_tuple"
}

func (f *File) parent(e *element, kind rows.Kind, above, own levels, children ...*node) *node {
	n := &node{
		Field:    rows.Field{Name: strings.Clone(e.Name), Type: rows.Type{Kind: kind}},
		children: children, first: children[0].first, last: len(f.leaves) - 1,
		least: above.definition, present: own.definition, repeat: own.repetition + 1,
	}
	for _, child := range children {
		n.Fields = append(n.Fields, child.Field)
	}
	return n
}

// plainTypes has each physical type's width, and what it holds unless it is annotated.
var plainTypes = [...]struct {
	width int
	rows.Type
}{
	format.Boolean:           {0, rows.Type{Kind: rows.KindBoolean}},
	format.Int32:             {4, rows.Type{Kind: rows.KindInt, Size: 4}},
	format.Int64:             {8, rows.Type{Kind: rows.KindInt, Size: 8}},
	format.Int96:             {12, rows.Type{Kind: rows.KindTimestamp, Unit: time.Nanosecond}},
	format.Float:             {4, rows.Type{Kind: rows.KindFloat, Size: 4}},
	format.Double:            {8, rows.Type{Kind: rows.KindFloat, Size: 8}},
	format.ByteArray:         {0, rows.Type{Kind: rows.KindBinary}},
	format.FixedLenByteArray: {0, rows.Type{Kind: rows.KindFixed}},
}

func newLeaf(e *element, own levels) *leaf {
	l := &leaf{path: e.path(), physical: e.Type.V, levels: own}
	if !e.Type.Valid || l.physical < 0 || int(l.physical) >= len(plainTypes) {
		corrupt("column %q has no known type, and no fields", l.path)
	}
	l.width, l.logical = plainTypes[l.physical].width, plainTypes[l.physical].Type
	if l.physical == format.FixedLenByteArray {
		l.width, l.logical.Size = int(e.TypeLength.V), int(e.TypeLength.V)
		if l.width <= 0 {
			corrupt("the values of column %q claim %d bytes each", l.path, l.width)
		}
	}
	// The format asks readers to ignore an annotation that they do not know on that type.
	if t := logicalType(e.SchemaElement); l.canHold(t) {
		l.logical = t
	}
	if t := l.logical; t.Scale < 0 || t.Scale > rows.MaxPrecision {
		corrupt("column %q claims %d digits after the point", l.path, t.Scale)
	}
	return l
}

func (l *leaf) canHold(t rows.Type) bool {
	fixed, isInt := l.physical == format.FixedLenByteArray, l.physical == format.Int32 || l.physical == format.Int64
	switch t.Kind {
	case rows.KindInt:
		return isInt && (t.Size == l.width || l.width == 4 && (t.Size == 1 || t.Size == 2))
	case rows.KindDecimal:
		return isInt || fixed || l.physical == format.ByteArray
	case rows.KindString, rows.KindJSON:
		return fixed || l.physical == format.ByteArray
	case rows.KindFloat:
		return fixed && l.width == 2
	case rows.KindUUID:
		return fixed && l.width == 16
	case rows.KindDate:
		return l.physical == format.Int32
	case rows.KindTime:
		return isInt && t.Unit != 0
	case rows.KindTimestamp:
		return (l.physical == format.Int64 || fixed && l.width == 12) && t.Unit != 0
	}
	return t.Kind == rows.KindNull
}

// convertedTypes has the older annotations. Writers give them beside the newer.
var convertedTypes = map[deprecated.ConvertedType]rows.Type{
	deprecated.UTF8:            {Kind: rows.KindString},
	deprecated.Enum:            {Kind: rows.KindString},
	deprecated.Json:            {Kind: rows.KindJSON},
	deprecated.Map:             {Kind: rows.KindMap},
	deprecated.MapKeyValue:     {Kind: rows.KindMap},
	deprecated.List:            {Kind: rows.KindList},
	deprecated.Date:            {Kind: rows.KindDate},
	deprecated.TimeMillis:      {Kind: rows.KindTime, Unit: time.Millisecond},
	deprecated.TimeMicros:      {Kind: rows.KindTime, Unit: time.Microsecond},
	deprecated.TimestampMillis: {Kind: rows.KindTimestamp, Unit: time.Millisecond, Instant: true},
	deprecated.TimestampMicros: {Kind: rows.KindTimestamp, Unit: time.Microsecond, Instant: true},
	deprecated.Uint8:           {Kind: rows.KindInt, Size: 1, Unsigned: true},
	deprecated.Uint16:          {Kind: rows.KindInt, Size: 2, Unsigned: true},
	deprecated.Uint32:          {Kind: rows.KindInt, Size: 4, Unsigned: true},
	deprecated.Uint64:          {Kind: rows.KindInt, Size: 8, Unsigned: true},
	deprecated.Int8:            {Kind: rows.KindInt, Size: 1},
	deprecated.Int16:           {Kind: rows.KindInt, Size: 2},
	deprecated.Int32:           {Kind: rows.KindInt, Size: 4},
	deprecated.Int64:           {Kind: rows.KindInt, Size: 8},
}

// logicalType is what an element's annotation says, or of KindOther.
func logicalType(e *format.SchemaElement) rows.Type {
	switch t := e.LogicalType.Value.(type) {
	case *format.StringType, *format.EnumType:
		return rows.Type{Kind: rows.KindString}
	case *format.JsonType:
		return rows.Type{Kind: rows.KindJSON}
	case *format.MapType:
		return rows.Type{Kind: rows.KindMap}
	case *format.ListType:
		return rows.Type{Kind: rows.KindList}
	case *format.DateType:
		return rows.Type{Kind: rows.KindDate}
	case *format.UUIDType:
		return rows.Type{Kind: rows.KindUUID}
	case *format.NullType:
		return rows.Type{Kind: rows.KindNull}
	case *format.Float16Type:
		return rows.Type{Kind: rows.KindFloat, Size: 2}
	case *format.IntType:
		return rows.Type{Kind: rows.KindInt, Size: int(t.BitWidth) / 8, Unsigned: !t.IsSigned}
	case *format.DecimalType:
		return rows.Type{Kind: rows.KindDecimal, Precision: int(t.Precision), Scale: int(t.Scale)}
	case *format.TimeType:
		return rows.Type{Kind: rows.KindTime, Unit: unitOf(t.Unit)}
	case *format.TimestampType:
		return rows.Type{Kind: rows.KindTimestamp, Unit: unitOf(t.Unit), Instant: t.IsAdjustedToUTC}
	}
	switch converted, annotated := e.ConvertedType.Get(); {
	case !annotated:
		return rows.Type{}
	case converted == deprecated.Decimal:
		return rows.Type{Kind: rows.KindDecimal, Precision: int(e.Precision.V), Scale: int(e.Scale.V)}
	default:
		return convertedTypes[converted]
	}
}

func unitOf(u format.TimeUnit) time.Duration {
	if u.Value == nil {
		return 0
	}
	return u.Value.Duration()
}
