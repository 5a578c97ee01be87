// Package rows shows typed rows as lines of text: JSON, CSV or TSV. Parquet and Avro
// share it, so a value looks the same whichever of them held it.
package rows

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"slices"
	"unicode/utf8"
)

// A Style is a way to show a row. Its methods append one value each.
type Style uint8

// The styles, in the order of [Styles]. Whatever is nested is shown as JSON.
const (
	JSON Style = iota
	CSV
	TSV
)

// Styles lists the values of the option as.
func Styles() []string { return []string{"jsonl", "csv", "tsv"} }

// StyleNamed is JSON for a name that is not one of [Styles].
func StyleNamed(name string) Style { return Style(max(slices.Index(Styles(), name), 0)) }

// Separator is what stands between two values of a row.
func (s Style) Separator() byte {
	if s == TSV {
		return '\t'
	}
	return ','
}

// Null is how a missing value shows.
func (s Style) Null() string { return [...]string{JSON: "null", CSV: "", TSV: `\N`}[s] }

// ErrNotUTF8 refuses a string that JSON cannot hold.
var ErrNotUTF8 = errors.New("a string is not UTF-8, so JSON cannot hold it; leave its column out with --columns or, unless it is nested, take its bytes with --as tsv")

// String appends text. Only JSON can fail, with [ErrNotUTF8].
func (s Style) String(dst, text []byte) ([]byte, error) {
	switch s {
	case CSV:
		return appendCSV(dst, text), nil
	case TSV:
		return appendTSV(dst, text), nil
	}
	return appendJSON(dst, text)
}

// Nested turns the JSON at dst[start:], a list, map or record, into one value.
func (s Style) Nested(dst []byte, start int) []byte {
	if s == JSON {
		return dst
	}
	end := len(dst)
	dst, _ = s.String(dst, dst[start:end])
	return append(dst[:start], dst[end:]...)
}

// Key turns the JSON value at dst[start:] into the key of an object, with its colon.
func Key(dst []byte, start int) []byte {
	if end := len(dst); dst[start] != '"' {
		dst, _ = appendJSON(dst, dst[start:end]) // JSON is UTF-8
		dst = append(dst[:start], dst[end:]...)
	}
	return append(dst, ':')
}

// FieldKey is what precedes the value of a record's field in JSON: a brace if it is the
// first and otherwise a comma, then its name.
func FieldKey(name string, first bool) string {
	key := []byte{','}
	if first {
		key[0] = '{'
	}
	key, _ = appendJSON(key, bytes.ToValidUTF8([]byte(name), []byte("\uFFFD")))
	return string(key) + ":"
}

// Bytes appends data as base64.
func (s Style) Bytes(dst, data []byte) []byte {
	if len(data) == 0 && s == CSV {
		return append(dst, `""`...)
	}
	return s.quote(base64.StdEncoding.AppendEncode(s.quote(dst), data))
}

// quote opens or closes text that needs no escapes.
func (s Style) quote(dst []byte) []byte {
	if s == JSON {
		return append(dst, '"')
	}
	return dst
}

// These test eight bytes at once: the result has a high bit set if any byte matches.
const ones, highs = 0x0101010101010101, 0x8080808080808080

func anyBelow(word, limit uint64) uint64 { return (word - ones*limit) &^ word }
func anyEqual(word, b uint64) uint64     { return anyBelow(word^ones*b, 1) }

// plainPrefix is the length of a start of text that is printable ASCII, less two bytes.
func plainPrefix(text []byte, a, b byte) int {
	n := 0
	for ; n+8 <= len(text); n += 8 {
		word := binary.LittleEndian.Uint64(text[n:])
		if (word|anyBelow(word, ' ')|anyEqual(word, uint64(a))|anyEqual(word, uint64(b)))&highs != 0 {
			break
		}
	}
	for n < len(text) && text[n]-' ' < utf8.RuneSelf-' ' && text[n] != a && text[n] != b {
		n++
	}
	return n
}

func appendJSON(dst, text []byte) ([]byte, error) {
	const hex = "0123456789abcdef"
	dst = append(dst, '"')
	from := plainPrefix(text, '"', '\\')
	if from < len(text) && !utf8.Valid(text[from:]) {
		return dst, ErrNotUTF8
	}
	copied := 0
	for i := from; i < len(text); i++ {
		b := text[i]
		if b >= ' ' && b != '"' && b != '\\' {
			continue
		}
		dst, copied = append(dst, text[copied:i]...), i+1
		switch {
		case b == '"':
			dst = append(dst, `\"`...)
		case escapeLetter[b] != 0:
			dst = append(dst, '\\', escapeLetter[b])
		default:
			dst = append(dst, '\\', 'u', '0', '0', hex[b>>4], hex[b&15])
		}
	}
	return append(append(dst, text[copied:]...), '"'), nil
}

// escapeLetter has what follows the backslash, for the bytes that TSV and JSON both escape.
var escapeLetter = [256]byte{'\\': '\\', '\t': 't', '\n': 'n', '\r': 'r'}

func appendTSV(dst, text []byte) []byte {
	copied := 0
	for i := plainPrefix(text, '\\', '\\'); i < len(text); i++ {
		if letter := escapeLetter[text[i]]; letter != 0 {
			dst, copied = append(append(dst, text[copied:i]...), '\\', letter), i+1
		}
	}
	return append(dst, text[copied:]...)
}

func appendCSV(dst, text []byte) []byte {
	rest := text[plainPrefix(text, '"', ','):]
	if len(text) > 0 && (len(rest) == 0 || !bytes.ContainsAny(rest, "\",\r\n")) {
		return append(dst, text...)
	}
	dst = append(dst, '"')
	for {
		i := bytes.IndexByte(text, '"')
		if i < 0 {
			return append(append(dst, text...), '"')
		}
		dst, text = append(append(dst, text[:i+1]...), '"'), text[i+1:]
	}
}

// UnescapeTSV appends the text that a field in the style TSV stands for.
func UnescapeTSV(dst, field []byte) []byte {
	for i := 0; i < len(field); i++ {
		b := field[i]
		if b == '\\' && i+1 < len(field) {
			if escaped := bytes.IndexByte(escapeLetter[:], field[i+1]); escaped > 0 {
				b, i = byte(escaped), i+1
			}
		}
		dst = append(dst, b)
	}
	return dst
}
