package parquet

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go/format"

	"mrfs/internal/format/rows"
)

// scan appends a value's stored bytes, given the text that a row shows it as. A byte
// array gets no length, and a boolean is a byte. An error ends a sentence about the text.
func (l *leaf) scan(dst, text []byte) ([]byte, error) {
	var v int64
	var err error
	switch t := &l.logical; t.Kind {
	case rows.KindString, rows.KindJSON:
		return append(dst, text...), checkString(text, t.Kind)
	case rows.KindBinary, rows.KindFixed:
		return scanBytes(dst, text, l.width)
	case rows.KindBoolean:
		return scanBoolean(dst, text)
	case rows.KindUUID:
		return scanUUID(dst, text)
	case rows.KindFloat:
		v, err = scanFloatBits(text, t.Size)
	case rows.KindInt, rows.KindDecimal:
		if l.physical == format.FixedLenByteArray {
			dst = append(dst, make([]byte, l.width)...)
			return dst, rows.ScanDecimal(dst[len(dst)-l.width:], text, t)
		}
		v, err = rows.ScanInt(text, t)
	case rows.KindDate:
		v, err = rows.ScanDate(text)
	case rows.KindTime:
		v, err = rows.ScanTime(text, t.Unit)
	case rows.KindTimestamp:
		v, err = rows.ScanTimestamp(text, t)
	default:
		err = errors.New("it is not null")
	}
	return binary.LittleEndian.AppendUint64(dst, uint64(v))[:len(dst)+l.width], err
}

func checkString(text []byte, kind rows.Kind) error {
	switch {
	case !utf8.Valid(text):
		return errors.New("it is not UTF-8; read the input with its --encoding")
	case kind == rows.KindJSON && !json.Valid(text):
		return errors.New("the string does not hold JSON")
	}
	return nil
}

func scanBytes(dst, text []byte, width int) ([]byte, error) {
	longer, err := base64.StdEncoding.Strict().AppendDecode(dst, text)
	switch n := len(longer) - len(dst); {
	case err != nil:
		return dst, errors.New("it is not base64")
	case width > 0 && n != width:
		return dst, fmt.Errorf("it stands for %d bytes", n)
	}
	return longer, nil
}

func scanBoolean(dst, text []byte) ([]byte, error) {
	switch {
	case bytes.EqualFold(text, []byte("true")):
		return append(dst, 1), nil
	case bytes.EqualFold(text, []byte("false")):
		return append(dst, 0), nil
	}
	return dst, errors.New("it is neither true nor false")
}

func scanUUID(dst, text []byte) ([]byte, error) {
	id, err := hex.AppendDecode(dst, bytes.ReplaceAll(text, []byte("-"), nil))
	isGrouped := len(text) == 36 && text[8] == '-' && text[13] == '-' && text[18] == '-' && text[23] == '-'
	if err != nil || len(id) != len(dst)+16 || !isGrouped {
		return dst, errors.New("it is not 32 hex digits in five groups")
	}
	return id, nil
}

func scanFloatBits(text []byte, size int) (int64, error) {
	v, err := rows.ScanFloat(text, size)
	switch size {
	case 2:
		return int64(rows.Float16Bits(v)), err
	case 4:
		return int64(math.Float32bits(float32(v))), err
	}
	return int64(math.Float64bits(v)), err
}

// float is the value of a float's stored bytes.
func (l *leaf) float(stored []byte) float64 {
	switch l.width {
	case 2:
		return rows.Float16(binary.LittleEndian.Uint16(stored))
	case 4:
		return float64(math.Float32frombits(binary.LittleEndian.Uint32(stored)))
	}
	return math.Float64frombits(binary.LittleEndian.Uint64(stored))
}

// integer is the value of an INT32's or INT64's stored bytes, taken as signed.
func (l *leaf) integer(stored []byte) int64 {
	if l.width == 4 {
		return int64(int32(binary.LittleEndian.Uint32(stored)))
	}
	return int64(binary.LittleEndian.Uint64(stored))
}

// compare orders two stored values as the format defines for their logical type.
func (l *leaf) compare(a, b []byte) int {
	switch isInt := l.physical == format.Int32 || l.physical == format.Int64; {
	case isInt && l.logical.Unsigned:
		return cmp.Compare(uint64(l.integer(a)), uint64(l.integer(b)))
	case isInt:
		return cmp.Compare(l.integer(a), l.integer(b))
	case l.logical.Kind == rows.KindFloat:
		return cmp.Compare(l.float(a), l.float(b))
	case l.logical.Kind == rows.KindDecimal && a[0] != b[0]:
		return cmp.Compare(int8(a[0]), int8(b[0]))
	}
	return bytes.Compare(a, b)
}
