package avro

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"mrfs/internal/format/rows"
)

// A storage is how a value lies in a block.
type storage uint8

const (
	storedNull storage = iota
	storedBoolean
	storedInt
	storedLong
	storedFloat
	storedDouble
	storedBytes
	storedFixed
	storedEnum
	storedArray
	storedMap
	storedRecord
	storedUnion
)

// A node is a type in a schema. A named one is shared by all that refer to it, so nodes
// may form a cycle.
type node struct {
	storage storage
	// shown is what the stored value stands for. Its Fields are not set.
	shown rows.Type
	// ownScale marks a decimal that stores its scale with each value.
	ownScale bool
	size     int // of fixed
	// names are a record's fields or an enum's symbols, and keys the fields' JSON.
	names, keys []string
	// children are a record's fields, a union's branches, or the items of an array or map.
	children []*node
	// empty values take no bytes.
	empty bool
}

var primitives = map[string]node{
	"null":    {storage: storedNull, shown: rows.Type{Kind: rows.KindNull}, empty: true},
	"boolean": {storage: storedBoolean, shown: rows.Type{Kind: rows.KindBoolean}},
	"int":     {storage: storedInt, shown: rows.Type{Kind: rows.KindInt, Size: 4}},
	"long":    {storage: storedLong, shown: rows.Type{Kind: rows.KindInt, Size: 8}},
	"float":   {storage: storedFloat, shown: rows.Type{Kind: rows.KindFloat, Size: 4}},
	"double":  {storage: storedDouble, shown: rows.Type{Kind: rows.KindFloat, Size: 8}},
	"bytes":   {storage: storedBytes, shown: rows.Type{Kind: rows.KindBinary}},
	"string":  {storage: storedBytes, shown: rows.Type{Kind: rows.KindString}},
}

// logicalTypes is keyed by the underlying type and the annotation.
var logicalTypes = map[[2]string]rows.Type{
	{"int", "date"}:                    {Kind: rows.KindDate},
	{"int", "time-millis"}:             {Kind: rows.KindTime, Unit: time.Millisecond},
	{"long", "time-micros"}:            {Kind: rows.KindTime, Unit: time.Microsecond},
	{"long", "timestamp-millis"}:       {Kind: rows.KindTimestamp, Unit: time.Millisecond, Instant: true},
	{"long", "timestamp-micros"}:       {Kind: rows.KindTimestamp, Unit: time.Microsecond, Instant: true},
	{"long", "timestamp-nanos"}:        {Kind: rows.KindTimestamp, Unit: time.Nanosecond, Instant: true},
	{"long", "local-timestamp-millis"}: {Kind: rows.KindTimestamp, Unit: time.Millisecond},
	{"long", "local-timestamp-micros"}: {Kind: rows.KindTimestamp, Unit: time.Microsecond},
	{"long", "local-timestamp-nanos"}:  {Kind: rows.KindTimestamp, Unit: time.Nanosecond},
}

// A schemaParser asks of a schema only what decoding needs. Files in the wild have names
// and defaults that the specification forbids.
type schemaParser struct {
	named map[string]*node
}

func parseSchema(text []byte) (*node, error) {
	var schema any
	if err := json.Unmarshal(text, &schema); err != nil {
		return nil, err
	}
	return (&schemaParser{named: map[string]*node{}}).parse(schema, "")
}

func (p *schemaParser) parse(schema any, namespace string) (*node, error) {
	switch s := schema.(type) {
	case string:
		return p.lookUp(s, namespace)
	case []any:
		union := &node{storage: storedUnion}
		return union, p.addChildren(union, namespace, s...)
	case map[string]any:
		return p.parseObject(s, namespace)
	}
	return nil, errors.New("a type is missing")
}

func (p *schemaParser) addChildren(n *node, namespace string, schemas ...any) error {
	for _, schema := range schemas {
		child, err := p.parse(schema, namespace)
		if err != nil {
			return err
		}
		n.children = append(n.children, child)
	}
	return nil
}

func (p *schemaParser) lookUp(name, namespace string) (*node, error) {
	if primitive, ok := primitives[name]; ok {
		return &primitive, nil
	}
	for _, full := range []string{namespace + "." + name, name, "." + name} {
		if n := p.named[full]; n != nil {
			return n, nil
		}
	}
	return nil, fmt.Errorf("the type %.100q is not defined", name)
}

// maxName keeps a long namespace from being copied for each of many types.
const maxName = 4 << 10

// define records a named type, and returns the namespace of what is inside it.
func (p *schemaParser) define(n *node, s map[string]any, namespace string) string {
	name, _ := s["name"].(string)
	if own, ok := s["namespace"].(string); ok {
		namespace = own
	}
	if dot := strings.LastIndexByte(name, '.'); dot >= 0 {
		namespace, name = name[:dot], name[dot+1:]
	}
	p.named[namespace+"."+name] = n
	return namespace
}

func (p *schemaParser) parseObject(s map[string]any, namespace string) (*node, error) {
	kind, _ := s["type"].(string)
	if len(namespace) > maxName {
		return nil, errors.New("a namespace is too long")
	}
	n := &node{}
	switch kind {
	case "record", "error":
		n.storage, n.shown.Kind = storedRecord, rows.KindStruct
		return n, p.addFields(n, s, p.define(n, s, namespace))
	case "array":
		n.storage, n.shown.Kind = storedArray, rows.KindList
		return n, p.addChildren(n, namespace, s["items"])
	case "map":
		n.storage, n.shown.Kind = storedMap, rows.KindMap
		return n, p.addChildren(n, namespace, s["values"])
	case "enum":
		n.storage, n.shown.Kind = storedEnum, rows.KindString
		p.define(n, s, namespace)
		return n, n.addSymbols(s)
	case "fixed":
		size, ok := wholeNumber(s["size"], math.MaxInt32)
		if !ok {
			return nil, errors.New("a fixed type has no size")
		}
		*n = node{storage: storedFixed, size: size, empty: size == 0, shown: rows.Type{Kind: rows.KindFixed, Size: size}}
		p.define(n, s, namespace)
	default:
		primitive, ok := primitives[kind]
		if !ok {
			return p.parse(s["type"], namespace)
		}
		*n = primitive
	}
	n.annotate(kind, s)
	return n, nil
}

func (p *schemaParser) addFields(n *node, s map[string]any, namespace string) error {
	fields, ok := s["fields"].([]any)
	if !ok {
		return errors.New("a record has no fields")
	}
	for i, entry := range fields {
		field, _ := entry.(map[string]any)
		name, ok := field["name"].(string)
		if !ok {
			return errors.New("a field has no name")
		}
		n.names, n.keys = append(n.names, name), append(n.keys, rows.FieldKey(name, i == 0))
		if err := p.addChildren(n, namespace, field["type"]); err != nil {
			return err
		}
	}
	n.empty = !slices.ContainsFunc(n.children, func(child *node) bool { return !child.empty })
	return nil
}

func (n *node) addSymbols(s map[string]any) error {
	symbols, _ := s["symbols"].([]any)
	for _, entry := range symbols {
		symbol, ok := entry.(string)
		if !ok {
			return errors.New("an enum's symbol is not a string")
		}
		n.names = append(n.names, symbol)
	}
	return nil
}

func wholeNumber(v any, most int) (int, bool) {
	f, ok := v.(float64)
	return int(f), ok && f >= 0 && f <= float64(most) && f == math.Trunc(f)
}

// annotate applies a logical type. The specification says to ignore one that is unknown or invalid.
func (n *node) annotate(kind string, s map[string]any) {
	logical, _ := s["logicalType"].(string)
	switch t, known := logicalTypes[[2]string{kind, logical}]; {
	case known:
		n.shown = t
	case logical == "uuid" && n.size == 16:
		n.shown = rows.Type{Kind: rows.KindUUID}
	case logical == "big-decimal" && kind == "bytes":
		n.shown, n.ownScale = rows.Type{Kind: rows.KindDecimal}, true
	case logical == "decimal" && (kind == "bytes" || kind == "fixed"):
		precision, hasPrecision := wholeNumber(s["precision"], rows.MaxPrecision)
		scale, hasScale := wholeNumber(s["scale"], precision)
		if hasPrecision && precision > 0 && (hasScale || s["scale"] == nil) {
			n.shown = rows.Type{Kind: rows.KindDecimal, Precision: precision, Scale: scale}
		}
	}
}

// A describer turns nodes into a tree of types.
type describer struct {
	path []*node
	// budget bounds the tree, which a few named types can make of any size.
	budget int
}

func (d *describer) typeOf(n *node) rows.Type {
	d.budget--
	if d.budget < 0 || len(d.path) > rows.MaxDepth || n.ownScale || slices.Contains(d.path, n) {
		return rows.Type{}
	}
	d.path = append(d.path, n)
	defer func() { d.path = d.path[:len(d.path)-1] }()
	t := n.shown
	switch n.storage {
	case storedArray:
		return rows.ListOf(d.typeOf(n.children[0]))
	case storedMap:
		return rows.MapOf(rows.Type{Kind: rows.KindString}, d.typeOf(n.children[0]))
	case storedRecord:
		for i, child := range n.children {
			t.Fields = append(t.Fields, rows.Field{Name: n.names[i], Type: d.typeOf(child)})
		}
	case storedUnion:
		return d.typeOfUnion(n.children)
	}
	return t
}

func (d *describer) typeOfUnion(branches []*node) rows.Type {
	switch {
	case len(branches) == 1, len(branches) == 2 && branches[1].storage == storedNull:
		return d.typeOf(branches[0])
	case len(branches) == 2 && branches[0].storage == storedNull:
		return d.typeOf(branches[1])
	}
	return rows.Type{}
}
