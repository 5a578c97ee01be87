package reader

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
)

var jsonFormat = format{
	name: "json", keys: []string{"element"},
	extensions: []string{".json"}, onlyIf: namesElement, cutAsText: warnOfCutArray,
	scan: scanFrames, framing: jsonFraming,
	text: true, needsIndex: true, overrun: "name the array of records with --element",
	Traits: Traits{Document: true, Noun: "value"},
}

// A JSON file's nesting, between records.
const (
	jsonStart   = iota
	jsonValues  // each top value is a record
	jsonArray   // in the array whose elements are records
	jsonObjects // between top objects, under the option element
	jsonEnd     // past the top array
)

var errJSONTruncated = errors.New("the file ends inside a JSON value, so it is truncated")

func jsonFraming(o Options, _ lineEnds) framing {
	pass := func(g *gap) error { return jsonGap{g}.toValue() }
	if o.Element != "" {
		pass = func(g *gap) error { return jsonGap{g}.toElement(o.Element) }
	}
	return framing{gap: pass, frame: frameJSON, tidy: compactJSON, anchorBack: 1}
}

func frameJSON(data []byte, atEOF bool) frame {
	var value jsonScanner
	if n := value.end(data); n >= 0 {
		return frame{value: n, length: n}
	}
	fr := tail(data, 0, atEOF)
	if !value.bare {
		fr.fault = errJSONTruncated
	}
	return fr
}

// A jsonScanner finds where one value ends, by its brackets and strings alone.
type jsonScanner struct {
	depth             int
	inString, escaped bool
	bare              bool // the value is a number or a word, which only the next byte ends
}

var jsonStructure = [256]bool{'"': true, '[': true, ']': true, '{': true, '}': true}

// end is the length of the value's part in data, or -1 if it goes on. Call it again with what follows.
func (s *jsonScanner) end(data []byte) int {
	if s.bare || s.depth == 0 && !s.inString && len(data) > 0 && !jsonStructure[data[0]] {
		s.bare = true
		return slices.IndexFunc(data, func(c byte) bool { return jsonStructure[c] || isSpace(c) || c == ',' })
	}
	for i, c := range data {
		switch {
		case s.escaped:
			s.escaped = false
			continue
		case !jsonStructure[c]:
			s.escaped = c == '\\' && s.inString
			continue
		case c == '"':
			s.inString = !s.inString
		case s.inString:
		case c == '[', c == '{':
			s.depth++
		default:
			s.depth--
		}
		if s.depth <= 0 && !s.inString {
			return i + 1
		}
	}
	return -1
}

type jsonGap struct{ *gap }

// peek returns the next byte that is no space, and stops before it.
func (g jsonGap) peek() (byte, error) {
	if err := g.skipTo(0, indexNonSpace); err != nil {
		return 0, err
	}
	return g.w.data()[0], nil
}

func indexNonSpace(data []byte) int {
	return slices.IndexFunc(data, func(c byte) bool { return !isSpace(c) })
}

func (g jsonGap) unexpected(c byte, want string) error {
	return g.fail(fmt.Errorf("this is not valid JSON: %q stands where %s should", []byte{c}, want))
}

// take passes over the next byte, which must be one of these.
func (g jsonGap) take(allowed, want string) (byte, error) {
	c, err := g.peek()
	if err != nil {
		return 0, g.within(err, errJSONTruncated)
	}
	if bytes.IndexByte([]byte(allowed), c) < 0 {
		return 0, g.unexpected(c, want)
	}
	g.w.advance(1)
	return c, nil
}

func (g jsonGap) expectValue() error {
	c, err := g.peek()
	if err == nil && (c == ',' || c == ']' || c == '}') {
		return g.unexpected(c, "a value")
	}
	return err
}

// enter passes an opening bracket, and its closing one too if nothing is between them.
func (g jsonGap) enter(closing byte) (empty bool, err error) {
	g.w.advance(1)
	c, err := g.peek()
	if empty = c == closing; empty {
		g.w.advance(1)
	}
	return empty, g.within(err, errJSONTruncated)
}

// inArray moves to an array's next element, or past its end. It starts at the
// opening bracket, or behind an element.
func (g jsonGap) inArray() (ended bool, err error) {
	if g.nesting == jsonArray {
		var c byte
		c, err = g.take(",]", "a comma or ]")
		ended = c == ']'
	} else {
		ended, err = g.enter(']')
	}
	if g.nesting = jsonArray; ended || err != nil {
		return ended, err
	}
	return false, g.within(g.expectValue(), errJSONTruncated)
}

// toValue moves to the next element of the top array, or to the next top value.
func (g jsonGap) toValue() error {
	if g.nesting == jsonStart {
		if err := g.chooseRecords(); err != nil {
			return err
		}
	}
	if g.nesting == jsonValues {
		return g.expectValue()
	}
	if g.nesting != jsonEnd {
		if ended, err := g.inArray(); !ended {
			return err
		}
		g.nesting = jsonEnd
	}
	if _, err := g.peek(); err != nil {
		return err
	}
	return g.fail(errors.New("more follows the top array; if each line is a record, use --format text"))
}

// chooseRecords sets jsonValues unless the file is one array. If another value
// follows a leading array, the file is JSON lines whose records happen to be arrays.
func (g jsonGap) chooseRecords() error {
	first, err := g.peek()
	if err != nil {
		return err
	}
	if first == '[' {
		head, err := g.w.peek(lookahead)
		if err != nil {
			return g.fail(err)
		}
		if isOneArray(head[:min(len(head), lookahead)]) {
			if len(head) < lookahead && !g.file.src.MayBeWhole && g.growing() {
				return io.EOF // too early to tell
			}
			return nil
		}
	}
	g.nesting = jsonValues
	return nil
}

// isOneArray reports whether no second value follows the array that head starts with.
func isOneArray(head []byte) bool {
	end := new(jsonScanner).end(head)
	return end < 0 || indexNonSpace(head[end:]) < 0
}

// compactJSON also checks the value, which framing it has not.
func compactJSON(dst, value []byte) ([]byte, error) {
	compact := bytes.NewBuffer(dst)
	if err := json.Compact(compact, value); err != nil {
		return dst, fmt.Errorf("this value is not valid JSON: %w", err)
	}
	return compact.Bytes(), nil
}

// warnOfCutArray is for a .json file that auto has taken for lines of text.
func warnOfCutArray(f *File, head []byte) {
	if start := indexNonSpace(head); start >= 0 && head[start] == '[' && isOneArray(head[start:]) {
		f.warnAt(0, "this file is one JSON array, so its splits are not JSON", "add --format json, which shows each element on a line")
	}
}
