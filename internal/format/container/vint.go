package container

import (
	"encoding/binary"
	"math/bits"
)

// Hadoop's variable-length integer is one byte from -112 to 127. Lower first
// bytes say how many big-endian bytes follow, and whether they are complemented.
const (
	positiveBase = -112
	negativeBase = -120
)

// VIntSize is the length of a vint that starts with this byte.
func VIntSize(first byte) int {
	switch b := int(int8(first)); {
	case b >= positiveBase:
		return 1
	case b >= negativeBase:
		return 1 + positiveBase - b
	default:
		return 1 + negativeBase - b
	}
}

// CutVInt takes a vint from the front of b; ok is false if b is too short.
func CutVInt(b []byte) (v int64, rest []byte, ok bool) {
	if len(b) == 0 || len(b) < VIntSize(b[0]) {
		return 0, b, false
	}
	size := VIntSize(b[0])
	if size == 1 {
		return int64(int8(b[0])), b[1:], true
	}
	for _, digit := range b[1:size] {
		v = v<<8 | int64(digit)
	}
	if int8(b[0]) < negativeBase {
		v = ^v
	}
	return v, b[size:], true
}

// AppendVInt appends v as a vint.
func AppendVInt(dst []byte, v int64) []byte {
	if v >= positiveBase && v <= 127 {
		return append(dst, byte(v))
	}
	base := positiveBase
	if v < 0 {
		v, base = ^v, negativeBase
	}
	var digits [8]byte
	binary.BigEndian.PutUint64(digits[:], uint64(v))
	size := (bits.Len64(uint64(v)) + 7) / 8
	return append(append(dst, byte(base-size)), digits[8-size:]...)
}

// AppendText appends s as Hadoop's Text: its length and its bytes.
func AppendText[T string | []byte](dst []byte, s T) []byte {
	return append(AppendVInt(dst, int64(len(s))), s...)
}
