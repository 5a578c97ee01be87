package parquet

import (
	"bytes"
	"encoding/json"
	"errors"
	"unicode/utf8"
)

var (
	errSyntax        = errors.New("not JSON")
	errLoneSurrogate = errors.New("it is not Unicode")
)

type jsonKind string

const (
	jsonNull    jsonKind = "null"
	jsonBoolean jsonKind = "boolean"
	jsonNumber  jsonKind = "number"
	jsonString  jsonKind = "string"
)

// A jsonScanner gives the tokens of one line, as the schema asks for them. encoding/json's
// Decoder would allocate for each, and mend bad UTF-8 without a word.
type jsonScanner struct {
	rest []byte
	// err is set if an object or array ends wrongly.
	err error
}

// peek passes over spaces, and is 0 at the end.
func (in *jsonScanner) peek() byte {
	for ; len(in.rest) > 0; in.rest = in.rest[1:] {
		if c := in.rest[0]; c > ' ' || c != ' ' && c != '\t' && c != '\r' && c != '\n' {
			return c
		}
	}
	return 0
}

func (in *jsonScanner) atEnd() bool { return in.peek() == 0 && len(in.rest) == 0 }

func (in *jsonScanner) take(c byte) bool {
	found := in.peek() == c
	if found {
		in.rest = in.rest[1:]
	}
	return found
}

// open enters the object or array that peek has shown, and reports whether anything is in it.
func (in *jsonScanner) open(closing byte) bool {
	in.rest = in.rest[1:]
	return !in.take(closing)
}

// more follows a value, and reports whether another comes before closing.
func (in *jsonScanner) more(closing byte) bool {
	if in.take(',') {
		return true
	}
	if !in.take(closing) {
		in.err = errSyntax
	}
	return false
}

func (in *jsonScanner) key() ([]byte, error) {
	if in.peek() != '"' {
		return nil, errSyntax
	}
	key, err := in.quoted()
	if err != nil || !in.take(':') {
		return nil, errSyntax
	}
	return key, nil
}

// scalar reads what peek has shown to be neither an object nor an array.
func (in *jsonScanner) scalar() (text []byte, kind jsonKind, err error) {
	if in.peek() == '"' {
		text, err = in.quoted()
		return text, jsonString, err
	}
	n := 0
	for n < len(in.rest) && in.rest[n] > ' ' && in.rest[n] != ',' && in.rest[n] != '}' && in.rest[n] != ']' {
		n++
	}
	text, in.rest = in.rest[:n], in.rest[n:]
	switch string(text) {
	case "null":
		return text, jsonNull, nil
	case "true", "false":
		return text, jsonBoolean, nil
	case "NaN", "Infinity", "-Infinity": // as Python writes them
		return text, jsonNumber, nil
	}
	if n == 0 || text[0] != '-' && text[0]-'0' > 9 {
		return nil, "", errSyntax
	}
	return text, jsonNumber, nil // its column's type checks the rest
}

// quoted reads a string, and returns what it stands for.
func (in *jsonScanner) quoted() ([]byte, error) {
	end := 1 + bytes.IndexByte(in.rest[1:], '"')
	if end > 0 && bytes.IndexByte(in.rest[1:end], '\\') < 0 {
		text := in.rest[1:end]
		in.rest = in.rest[end+1:]
		return text, nil
	}
	for end = 1; end < len(in.rest) && in.rest[end] != '"'; end++ {
		if in.rest[end] == '\\' {
			end++
		}
	}
	var text string
	if end >= len(in.rest) || json.Unmarshal(in.rest[:end+1], &text) != nil {
		return nil, errSyntax
	}
	written := in.rest[1:end]
	in.rest = in.rest[end+1:]
	if replaced([]byte(text), written) {
		return written, errLoneSurrogate
	}
	return []byte(text), nil
}

// replaced reports whether encoding/json has put U+FFFD for something that it could not decode.
func replaced(decoded, written []byte) bool {
	mark := []byte(string(utf8.RuneError))
	marks := bytes.Count(decoded, mark)
	if marks == 0 {
		return false
	}
	escapes := bytes.ToLower(bytes.ReplaceAll(written, []byte(`\\`), nil))
	return marks > bytes.Count(written, mark)+bytes.Count(escapes, []byte(`\ufffd`))
}
