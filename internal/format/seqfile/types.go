package seqfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A GenericWritable's class is the program's own, so we write the base class's name.
const genericClass = classPackage + "GenericWritable"

// A Type is the class of a file's keys or of its values.
type Type struct {
	plain   *writable
	members []*writable // of a GenericWritable, if plain is nil
}

// Types are a file's two classes. The zero value is text,text.
type Types struct{ Key, Value Type }

// ParseTypes parses "KEY,VALUE". Each is a type's name, or generic:NAME:NAME….
func ParseTypes(spec string) (t Types, err error) {
	key, value, ok := strings.Cut(spec, ",")
	if !ok || strings.Contains(value, ",") {
		return t, fmt.Errorf("%q is not a key type and a value type, as in text,int or text,generic:int:text", spec)
	}
	if t.Key, err = parseType(key); err == nil {
		t.Value, err = parseType(value)
	}
	return t, err
}

func parseType(name string) (Type, error) {
	if members, ok := strings.CutPrefix(strings.TrimSpace(name), "generic:"); ok {
		return Generic(strings.Split(members, ":"))
	}
	w, err := writableNamed(name)
	return Type{plain: w}, err
}

// Generic is the GenericWritable whose class list has these types.
func Generic(names []string) (t Type, err error) {
	if len(names) > 256 {
		return t, fmt.Errorf("a GenericWritable has at most 256 types, not %d", len(names))
	}
	for _, name := range names {
		w, err := writableNamed(name)
		if err != nil {
			return Type{}, err
		}
		t.members = append(t.members, w)
	}
	return t, nil
}

func named(among []*writable, name string) int {
	return slices.IndexFunc(among, func(w *writable) bool { return w.name == name })
}

func writableNamed(name string) (*writable, error) {
	i := named(writables, strings.TrimSpace(name))
	if i < 0 {
		return nil, fmt.Errorf("unknown type %q; use one of %s", name, names(writables))
	}
	return writables[i], nil
}

func names(of []*writable) string {
	var list []string
	for _, w := range of {
		list = append(list, w.name)
	}
	return strings.Join(list, ", ")
}

// TypeOf returns the type of a Java class. An unknown one shows as hex.
func TypeOf(class string) (t Type, known bool) {
	for _, w := range writables {
		if classPackage+w.class == class {
			return Type{plain: w}, true
		}
	}
	return Type{plain: opaque}, false
}

// TypesOf returns the types of a file's classes, and those that are unknown.
// Nothing in a file marks a GenericWritable, so generic, unless it is zero,
// stands for the value's class if that is unknown, and else for the key's.
func TypesOf(keyClass, valueClass string, generic Type) (t Types, unknown []string) {
	wrapper := valueClass
	if _, known := TypeOf(valueClass); known {
		wrapper = keyClass
	}
	resolve := func(class string) Type {
		t, known := TypeOf(class)
		switch {
		case known:
		case class == wrapper && generic.isGeneric():
			return generic
		case !slices.Contains(unknown, class):
			unknown = append(unknown, class)
		}
		return t
	}
	t = Types{resolve(keyClass), resolve(valueClass)}
	return t, unknown
}

func (t Type) isGeneric() bool { return t.members != nil }

func (t Type) writable() *writable { return cmp.Or(t.plain, textWritable) }

func (t Type) class() string {
	if t.isGeneric() {
		return genericClass
	}
	return classPackage + t.writable().class
}

// A Field is a key or a value, checked against its type.
type Field struct {
	// Tag names the type within a GenericWritable, and is otherwise empty.
	Tag string

	writable *writable
	payload  []byte
}

// Parse checks a stored form. The Field refers to it.
func (t Type) Parse(stored []byte) (f Field, err error) {
	f.writable = t.writable()
	if t.isGeneric() {
		if len(stored) == 0 {
			return f, errors.New("it is empty, so no GenericWritable; leave out generic")
		}
		if int(stored[0]) >= len(t.members) {
			return f, fmt.Errorf("it has type number %d, counting from 0, but generic lists only %s", stored[0], names(t.members))
		}
		f.writable, stored = t.members[stored[0]], stored[1:]
		f.Tag = f.writable.name
	}
	var ok bool
	switch f.payload, ok = f.writable.payload(stored); {
	case ok:
		return f, nil
	case t.isGeneric():
		return f, fmt.Errorf("its %d bytes are no %s; generic must list the types in their class's order", len(stored), f.writable.class)
	}
	return f, fmt.Errorf("its %d bytes are no %s: the file is corrupt", len(stored), f.writable.class)
}

// AppendText appends the field, less its tag, as Java's toString gives it.
func (f Field) AppendText(dst []byte) []byte { return f.writable.show(dst, f.payload) }

// IsText reports whether the field is a Text: the only type that can show any byte.
func (f Field) IsText() bool { return f.writable == textWritable }

// IsBytes reports whether the field is a BytesWritable.
func (f Field) IsBytes() bool { return f.writable == bytesWritable }

// Content is what a Text or a BytesWritable holds, nothing for a NullWritable,
// and the stored form of an unknown class. Numbers and booleans have only text.
func (f Field) Content() (content []byte, ok bool) {
	return f.payload, f.IsText() || f.IsBytes() || f.writable == nullWritable || f.writable == opaque
}

var tab = []byte{'\t'}

// store appends the stored form of a field as a split shows it.
func (t Type) store(dst, text []byte) ([]byte, error) {
	w := t.writable()
	if t.isGeneric() {
		var tag []byte
		tag, text, _ = bytes.Cut(text, tab)
		i := named(t.members, string(tag))
		if i < 0 {
			return dst, fmt.Errorf("starts with %.40q, not with a type (%s) and a TAB", tag, names(t.members))
		}
		w, dst = t.members[i], append(dst, byte(i))
	}
	dst, err := w.store(dst, text)
	if err != nil {
		return dst, fmt.Errorf("%.40q is not of type %s: %w", text, w.name, err)
	}
	return dst, nil
}

// cut finds the key and the value in a line.
func (t Types) cut(line []byte) (key, value []byte) {
	switch {
	case t.Key.plain == nullWritable:
		return nil, bytes.TrimPrefix(line, []byte(nullText+"\t"))
	case t.Value.plain == nullWritable:
		return bytes.TrimSuffix(line, []byte("\t"+nullText)), nil
	}
	key, value, _ = bytes.Cut(line, tab)
	if t.Key.isGeneric() && len(key) < len(line) {
		var wrapped []byte
		wrapped, value, _ = bytes.Cut(value, tab)
		key = line[:len(key)+1+len(wrapped)]
	}
	return key, value
}
