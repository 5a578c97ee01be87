package parquet

import (
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"mrfs/internal/format/rows"
)

// A slot is a place in the schema that is being written: to a Writer what a node is to a Reader.
type slot struct {
	rows.Field
	// path names it in errors.
	path     string
	children []*slot
	// columns are the leaves below, or the slot's own.
	columns []*columnWriter
	// The levels are as in a node. Only a map's key is required: its least is its present.
	least, present, repeat uint8

	// A struct finds its children by name. turn counts the objects that it has begun, and
	// is a child's filledIn once that has had its value.
	byName         map[string]int
	turn, filledIn uint64
	// keys are those that a map has had so far, since readers refuse one that repeats.
	keys map[string]bool
}

func (w *Writer) addRoot(columns []rows.Field) *slot {
	w.meta.Schema = append(w.meta.Schema, format.SchemaElement{Name: "schema", NumChildren: thrift.New(int32(len(columns)))})
	root := &slot{Field: rows.Field{Type: rows.Type{Kind: rows.KindStruct, Fields: columns}}}
	w.addChildren(root, nil, levels{})
	return root
}

// addChildren adds what is inside a slot, below the schema's elements that names lists.
func (w *Writer) addChildren(s *slot, names []string, at levels) {
	first := len(w.columns)
	s.byName = make(map[string]int, len(s.Fields))
	for i, f := range s.Fields {
		path := s.path
		if s.Kind == rows.KindStruct {
			path = strings.TrimPrefix(path+"."+f.Name, ".")
		}
		s.byName[f.Name] = i
		s.children = append(s.children, w.addSlot(f, path, names, at, s.Kind == rows.KindMap && i == 0))
	}
	s.columns = w.columns[first:]
}

func (w *Writer) addSlot(f rows.Field, path string, names []string, above levels, required bool) *slot {
	e, own := annotated(f), above
	e.RepetitionType.Set(format.Required)
	if !required {
		e.RepetitionType.Set(format.Optional)
		own = above.optional()
	}
	names = append(slices.Clip(names), f.Name)
	s := &slot{Field: f, path: path, least: uint8(above.definition), present: uint8(own.definition), repeat: uint8(own.repetition + 1)}
	switch f.Kind {
	case rows.KindStruct:
		e.NumChildren.Set(int32(len(f.Fields)))
		w.meta.Schema = append(w.meta.Schema, e)
		w.addChildren(s, names, own)
	case rows.KindList, rows.KindMap:
		entry := format.SchemaElement{Name: "list", RepetitionType: thrift.New(format.Repeated), NumChildren: thrift.New(int32(len(f.Fields)))}
		if f.Kind == rows.KindMap {
			entry.Name = "key_value"
		}
		e.NumChildren.Set(1)
		w.meta.Schema = append(w.meta.Schema, e, entry)
		w.addChildren(s, append(names, entry.Name), own.repeated())
	default:
		l := storedAs(f.Type)
		l.levels = own
		e.Type.Set(l.physical)
		if l.physical == format.FixedLenByteArray {
			e.TypeLength.Set(int32(l.width))
		}
		s.columns = []*columnWriter{newColumnWriter(l, names)}
		w.columns = append(w.columns, s.columns...)
		w.meta.Schema = append(w.meta.Schema, e)
		w.meta.ColumnOrders = append(w.meta.ColumnOrders, format.ColumnOrder{Value: &format.TypeDefinedOrder{}})
	}
	return s
}

// storedAs chooses the physical type that the format prescribes, or the smallest that it allows.
func storedAs(t rows.Type) *leaf {
	as := func(physical format.Type, width int) *leaf {
		return &leaf{physical: physical, width: width, logical: t}
	}
	switch isDecimal := t.Kind == rows.KindDecimal; {
	case t.Kind == rows.KindBoolean:
		return as(format.Boolean, 0)
	case t.Kind == rows.KindString, t.Kind == rows.KindJSON, t.Kind == rows.KindBinary:
		return as(format.ByteArray, 0)
	case t.Kind == rows.KindFloat && t.Size == 4:
		return as(format.Float, 4)
	case t.Kind == rows.KindFloat && t.Size == 8:
		return as(format.Double, 8)
	case t.Kind == rows.KindFloat, t.Kind == rows.KindFixed:
		return as(format.FixedLenByteArray, t.Size)
	case t.Kind == rows.KindUUID:
		return as(format.FixedLenByteArray, 16)
	case isDecimal && t.Precision > 18:
		limit := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(t.Precision)), nil)
		return as(format.FixedLenByteArray, limit.BitLen()/8+1)
	case isDecimal && t.Precision > 9, t.Size == 8, t.Kind == rows.KindTimestamp, t.Kind == rows.KindTime && t.Unit != time.Millisecond:
		return as(format.Int64, 8)
	}
	return as(format.Int32, 4)
}

var timeUnits = map[time.Duration]format.TimeUnit{
	time.Millisecond: {Value: &format.MilliSeconds{}},
	time.Microsecond: {Value: &format.MicroSeconds{}},
	time.Nanosecond:  {Value: &format.NanoSeconds{}},
}

var simpleAnnotations = map[rows.Kind]format.LogicalTypeValue{
	rows.KindNull:   &format.NullType{},
	rows.KindString: &format.StringType{},
	rows.KindJSON:   &format.JsonType{},
	rows.KindUUID:   &format.UUIDType{},
	rows.KindDate:   &format.DateType{},
	rows.KindList:   &format.ListType{},
	rows.KindMap:    &format.MapType{},
}

// annotated is the inverse of logicalType. It gives the older annotation too, where one means the same.
func annotated(f rows.Field) format.SchemaElement {
	e := format.SchemaElement{Name: f.Name, LogicalType: format.LogicalType{Value: simpleAnnotations[f.Kind]}}
	switch {
	case f.Kind == rows.KindInt && (f.Unsigned || f.Size < 4):
		e.LogicalType.Value = &format.IntType{BitWidth: int8(8 * f.Size), IsSigned: !f.Unsigned}
	case f.Kind == rows.KindFloat && f.Size == 2:
		e.LogicalType.Value = &format.Float16Type{}
	case f.Kind == rows.KindTime:
		e.LogicalType.Value = &format.TimeType{Unit: timeUnits[f.Unit]}
	case f.Kind == rows.KindTimestamp:
		e.LogicalType.Value = &format.TimestampType{IsAdjustedToUTC: f.Instant, Unit: timeUnits[f.Unit]}
	case f.Kind == rows.KindDecimal:
		e.LogicalType.Value = &format.DecimalType{Precision: int32(f.Precision), Scale: int32(f.Scale)}
		e.ConvertedType.Set(deprecated.Decimal)
		e.Precision.Set(int32(f.Precision))
		e.Scale.Set(int32(f.Scale))
	}
	// Of two that match, such as UTF8 and ENUM, the lower number is the plain one.
	for converted := deprecated.UTF8; converted <= deprecated.Json && e.LogicalType.Value != nil; converted++ {
		t := convertedTypes[converted]
		if t.Kind == f.Kind && t.Size == f.Size && t.Unsigned == f.Unsigned && t.Unit == f.Unit && t.Instant == f.Instant {
			e.ConvertedType.Set(converted)
			break
		}
	}
	return e
}
