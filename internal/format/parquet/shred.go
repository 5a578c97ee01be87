package parquet

import (
	"bytes"
	"errors"
	"fmt"

	"mrfs/internal/format/rows"
)

// Each put function takes one value apart into entries of the columns below its slot. The
// first entry in each column gets the repetition level that is passed.

var (
	errNotAnObject = errors.New("not a JSON object; Parquet is written from one object a line, as jq -c prints them, or under --table from rows")
	errNullKey     = errors.New("a map's key cannot be null")
)

func (s *slot) misfit(text []byte, why error) error {
	return fmt.Errorf("column %q: %.80q does not fit the type %s: %w", s.path, text, s.Type, why)
}

func (w *Writer) putRow(line []byte) error {
	in := jsonScanner{rest: line}
	if in.peek() != '{' {
		return fmt.Errorf("%.80q is %w", line, errNotAnObject)
	}
	err := w.putWhole(w.root, &in, 0)
	if errors.Is(err, errSyntax) {
		return fmt.Errorf("%.80q is %w", line, errNotAnObject)
	}
	return err
}

// putWhole puts a value that nothing may follow.
func (w *Writer) putWhole(s *slot, in *jsonScanner, repetition uint8) error {
	err := w.putJSON(s, in, repetition)
	if err == nil && !in.atEnd() {
		return errSyntax
	}
	return err
}

// putText puts a value from a field or a map's key, where nothing marks a string as one.
func (w *Writer) putText(s *slot, text []byte, repetition uint8) error {
	switch {
	case text == nil:
		return s.putNull(repetition)
	case s.children == nil:
		return w.putLeaf(s, text, repetition)
	}
	err := w.putWhole(s, &jsonScanner{rest: text}, repetition)
	if errors.Is(err, errSyntax) {
		return s.misfit(text, errors.New("it is not JSON"))
	}
	return err
}

func (s *slot) putNull(repetition uint8) error {
	if s.least == s.present {
		return s.misfit([]byte("null"), errNullKey)
	}
	s.putLevel(s.least, repetition)
	return nil
}

func (s *slot) putLevel(definition, repetition uint8) {
	for _, c := range s.columns {
		c.addEntry(definition, repetition)
	}
}

func (w *Writer) putLeaf(s *slot, text []byte, repetition uint8) (err error) {
	c := s.columns[0]
	w.value, err = c.scan(w.value[:0], text)
	if err != nil {
		return s.misfit(text, err)
	}
	c.addEntry(s.present, repetition)
	c.addValue(w.value)
	return nil
}

func (w *Writer) putJSON(s *slot, in *jsonScanner, repetition uint8) error {
	switch first := in.peek(); {
	case first == '{' && s.Kind == rows.KindStruct:
		return w.putStruct(s, in, repetition)
	case first == '{' && s.Kind == rows.KindMap, first == '[' && s.Kind == rows.KindList:
		return w.putEntries(s, in, repetition)
	case first == '{':
		return s.misfit(in.rest, errors.New("it is an object"))
	case first == '[':
		return s.misfit(in.rest, errors.New("it is an array"))
	}
	text, kind, err := in.scalar()
	switch {
	case errors.Is(err, errLoneSurrogate):
		return s.misfit(text, err)
	case err != nil:
		return err
	case kind == jsonNull:
		return s.putNull(repetition)
	case !s.takes(kind, text):
		return s.misfit(text, fmt.Errorf("it is a %s in JSON", kind))
	}
	return w.putLeaf(s, text, repetition)
}

// takes reports whether a value of the slot's type may be written as this kind of JSON.
func (s *slot) takes(kind jsonKind, text []byte) bool {
	switch s.Kind {
	case rows.KindBoolean:
		return kind == jsonBoolean
	case rows.KindInt:
		return kind == jsonNumber
	case rows.KindFloat:
		return kind == jsonNumber || rows.IsNonFinite(text)
	case rows.KindDecimal:
		return kind != jsonBoolean // as a string, it passes whole through tools that hold numbers as doubles
	}
	return kind == jsonString && s.children == nil
}

func (w *Writer) putStruct(s *slot, in *jsonScanner, repetition uint8) error {
	s.turn++
	filled, next := 0, 0
	for more := in.open('}'); more; more = in.more('}') {
		name, err := in.key()
		if err != nil {
			return err
		}
		// Most objects have their keys in the schema's order.
		if next == len(s.children) || s.children[next].Name != string(name) {
			i, known := s.byName[string(name)]
			if !known {
				return s.unknownField(name)
			}
			next = i
		}
		child := s.children[next]
		if child.filledIn == s.turn {
			return fmt.Errorf("column %q: the object has two values for it", child.path)
		}
		child.filledIn, filled, next = s.turn, filled+1, next+1
		if err := w.putJSON(child, in, repetition); err != nil {
			return err
		}
	}
	for i := 0; filled < len(s.children); i++ {
		if child := s.children[i]; child.filledIn != s.turn {
			child.putLevel(child.least, repetition)
			filled++
		}
	}
	return in.err
}

func (s *slot) unknownField(name []byte) error {
	path := bytes.TrimPrefix(fmt.Appendf(nil, "%s.%s", s.path, name), []byte("."))
	return fmt.Errorf("column %.200q is not in out-schema; add it there, or leave it out of the records", path)
}

func (w *Writer) putKey(s *slot, in *jsonScanner, repetition uint8) error {
	key, err := in.key()
	if err != nil {
		return err
	}
	if s.keys[string(key)] {
		return fmt.Errorf("column %q: the map has two values for the key %.80q", s.path, key)
	}
	s.keys[string(key)] = true
	return w.putText(s.children[0], key, repetition)
}

// putEntries puts a list or a map.
func (w *Writer) putEntries(s *slot, in *jsonScanner, repetition uint8) error {
	closing, value := byte(']'), s.children[len(s.children)-1]
	if s.Kind == rows.KindMap {
		closing, s.keys = '}', map[string]bool{}
	}
	if !in.open(closing) {
		s.putLevel(s.present, repetition)
		return nil
	}
	for more := true; more; more, repetition = in.more(closing), s.repeat {
		if s.Kind == rows.KindMap {
			if err := w.putKey(s, in, repetition); err != nil {
				return err
			}
		}
		if err := w.putJSON(value, in, repetition); err != nil {
			return err
		}
	}
	return in.err
}
