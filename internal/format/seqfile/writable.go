package seqfile

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"math"
	"strconv"

	"mrfs/internal/format/container"
)

// A writable is one of Hadoop's value classes.
type writable struct {
	name, class string
	// payload checks a stored form and strips its length, if it has one.
	payload func(stored []byte) ([]byte, bool)
	// show appends a payload as Java's toString does.
	show func(dst, payload []byte) []byte
	// store is the reverse: it appends the stored form of a text.
	store func(dst, text []byte) ([]byte, error)
}

const (
	classPackage = "org.apache.hadoop.io."
	nullText     = "(null)"
)

var (
	nullWritable  = &writable{"null", "NullWritable", sized(0), showNull, storeNull}
	textWritable  = &writable{"text", "Text", textPayload, showText, storeText}
	bytesWritable = &writable{"bytes", "BytesWritable", bytesPayload, showBytes, storeBytes}

	writables = []*writable{
		nullWritable, textWritable, bytesWritable,
		{"boolean", "BooleanWritable", sized(1), showBoolean, storeBoolean},
		{"int", "IntWritable", sized(4), showInt, storeInteger(32, appendInt)},
		{"long", "LongWritable", sized(8), showLong, storeInteger(64, appendLong)},
		{"vint", "VIntWritable", vintPayload, showVInt, storeInteger(32, container.AppendVInt)},
		{"vlong", "VLongWritable", vintPayload, showVInt, storeInteger(64, container.AppendVInt)},
		{"float", "FloatWritable", sized(4), showFloat, storeFloat},
		{"double", "DoubleWritable", sized(8), showDouble, storeDouble},
	}

	// opaque stands for any other class.
	opaque = &writable{payload: func(stored []byte) ([]byte, bool) { return stored, true }, show: hex.AppendEncode}

	be = binary.BigEndian
)

func sized(n int) func([]byte) ([]byte, bool) {
	return func(stored []byte) ([]byte, bool) { return stored, len(stored) == n }
}

func textPayload(stored []byte) ([]byte, bool) {
	n, rest, ok := container.CutVInt(stored)
	return rest, ok && n == int64(len(rest))
}

func bytesPayload(stored []byte) ([]byte, bool) {
	if len(stored) < 4 {
		return nil, false
	}
	return stored[4:], int64(be.Uint32(stored)) == int64(len(stored)-4)
}

func vintPayload(stored []byte) ([]byte, bool) {
	_, rest, ok := container.CutVInt(stored)
	return stored, ok && len(rest) == 0
}

func showNull(dst, _ []byte) []byte    { return append(dst, nullText...) }
func showText(dst, p []byte) []byte    { return append(dst, p...) }
func showBoolean(dst, p []byte) []byte { return strconv.AppendBool(dst, p[0] != 0) }
func showInt(dst, p []byte) []byte     { return strconv.AppendInt(dst, int64(int32(be.Uint32(p))), 10) }
func showLong(dst, p []byte) []byte    { return strconv.AppendInt(dst, int64(be.Uint64(p)), 10) }

func showVInt(dst, p []byte) []byte {
	v, _, _ := container.CutVInt(p)
	return strconv.AppendInt(dst, v, 10)
}

func showBytes(dst, p []byte) []byte {
	const digits = "0123456789abcdef"
	for _, b := range p {
		dst = append(dst, digits[b>>4], digits[b&15], ' ')
	}
	return dst[:len(dst)-min(len(p), 1)]
}

func showFloat(dst, p []byte) []byte {
	return appendJavaFloat(dst, float64(math.Float32frombits(be.Uint32(p))), 32)
}

func showDouble(dst, p []byte) []byte {
	return appendJavaFloat(dst, math.Float64frombits(be.Uint64(p)), 64)
}

func appendJavaFloat(dst []byte, v float64, bits int) []byte {
	start := len(dst)
	switch size := math.Abs(v); {
	case math.IsNaN(v):
		return append(dst, "NaN"...)
	case math.IsInf(v, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(v, -1):
		return append(dst, "-Infinity"...)
	case size == 0 || size >= 1e-3 && size < 1e7:
		if dst = strconv.AppendFloat(dst, v, 'f', -1, bits); bytes.IndexByte(dst[start:], '.') < 0 {
			dst = append(dst, ".0"...)
		}
		return dst
	}
	// Java prints at least two digits, and the second need not be 0: 4.9E-324.
	if dst = strconv.AppendFloat(dst, v, 'E', -1, bits); bytes.IndexByte(dst[start:], '.') < 0 {
		dst = strconv.AppendFloat(dst[:start], v, 'E', 1, bits)
	}
	digitsEnd := bytes.LastIndexByte(dst, 'E') + 1
	exponent, _ := strconv.ParseInt(string(dst[digitsEnd:]), 10, 0)
	return strconv.AppendInt(dst[:digitsEnd], exponent, 10)
}

func storeNull(dst, text []byte) ([]byte, error) {
	if text = bytes.TrimSpace(text); len(text) > 0 && string(text) != nullText {
		return dst, errors.New("it must be empty or " + nullText)
	}
	return dst, nil
}

func storeText(dst, text []byte) ([]byte, error) { return container.AppendText(dst, text), nil }

func storeBytes(dst, text []byte) (_ []byte, err error) {
	start := len(dst)
	dst = append(dst, 0, 0, 0, 0)
	for digits := range bytes.FieldsSeq(text) {
		if dst, err = hex.AppendDecode(dst, digits); err != nil {
			return dst, errors.New("it must be pairs of hex digits, as in 0aff or 0a ff")
		}
	}
	be.PutUint32(dst[start:], uint32(len(dst)-start-4))
	return dst, nil
}

func storeBoolean(dst, text []byte) ([]byte, error) {
	switch text = bytes.TrimSpace(text); {
	case bytes.EqualFold(text, []byte("true")):
		return append(dst, 1), nil
	case bytes.EqualFold(text, []byte("false")):
		return append(dst, 0), nil
	}
	return dst, errors.New("it must be true or false")
}

func appendInt(dst []byte, v int64) []byte  { return be.AppendUint32(dst, uint32(v)) }
func appendLong(dst []byte, v int64) []byte { return be.AppendUint64(dst, uint64(v)) }

func storeInteger(bits int, put func([]byte, int64) []byte) func(dst, text []byte) ([]byte, error) {
	return func(dst, text []byte) ([]byte, error) {
		v, err := strconv.ParseInt(string(bytes.TrimSpace(text)), 10, bits)
		return put(dst, v), errors.Unwrap(err)
	}
}

func parseFloat(text []byte, bits int) (float64, error) {
	v, err := strconv.ParseFloat(string(bytes.TrimSpace(text)), bits)
	if math.IsNaN(v) {
		v = math.Float64frombits(0x7ff8 << 48) // Java's NaN; Go's has another bit set
	}
	return v, errors.Unwrap(err)
}

func storeFloat(dst, text []byte) ([]byte, error) {
	v, err := parseFloat(text, 32)
	return be.AppendUint32(dst, math.Float32bits(float32(v))), err
}

func storeDouble(dst, text []byte) ([]byte, error) {
	v, err := parseFloat(text, 64)
	return be.AppendUint64(dst, math.Float64bits(v)), err
}
