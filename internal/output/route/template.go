// Package route sorts records into files by a key that each one holds.
//
// A [Dialect] says where records and their keys are, a [Template] turns a key into a
// path, a [Packer] groups records by path in bounded memory, and [Unpack] then
// yields one whole file at a time. No step keeps a file open for each key.
package route

import (
	"encoding/binary"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"mrfs/store"
)

const (
	maxName = 255
	// A longer key makes no directories, so that its path stays far below PATH_MAX.
	maxNestedKey = 1024
	// No escaped key reads like this, since "em" is not hexadecimal.
	emptyKey = "%empty"
)

var token = regexp.MustCompile(`\{[^{}]*\}|[^{}]+|.`)

// A Template is a path with {key}, {col:COLUMN}, {file} and {task} in it.
type Template struct {
	tokens []string
	// Columns are those of each {col:…}, in order.
	Columns []string
	// Reserved are ASCII characters that the store allows in no name.
	Reserved string
}

// ParseTemplate accepts a template whose paths are relative and visible.
func ParseTemplate(text string) (Template, error) {
	t := Template{tokens: token.FindAllString(text, -1)}
	shape := ""
	for _, tok := range t.tokens {
		column, isColumn := columnOf(tok)
		n, notNumber := strconv.Atoi(column)
		switch {
		case isColumn && (column == "" || notNumber == nil && n < 1):
			return t, fmt.Errorf("%s needs a column's name, or its number from 1", tok)
		case !isColumn && strings.ContainsAny(tok, "{}") && tok != "{key}" && tok != "{file}" && tok != "{task}":
			return t, fmt.Errorf("%q is not {key}, {col:COLUMN}, {file} or {task}", tok)
		case isColumn:
			t.Columns = append(t.Columns, column)
			tok = "{col}" // a slash in a column's name parts nothing
		}
		shape += tok
	}
	if !t.HasKey() && len(t.Columns) == 0 {
		return t, errors.New("it has no {key} or {col:COLUMN}; write it as in {key}/{file}")
	}
	for name := range strings.SplitSeq(shape, "/") {
		if name == "" || store.Hidden(name) || strings.Contains(name, "\x00") {
			return t, errors.New("it must be a relative path with no name that is empty or starts with . or _")
		}
	}
	return t, nil
}

func columnOf(token string) (column string, found bool) {
	column, found = strings.CutPrefix(token, "{col:")
	return strings.TrimSpace(strings.TrimSuffix(column, "}")), found
}

// HasKey reports whether the template has {key}.
func (t Template) HasKey() bool { return slices.Contains(t.tokens, "{key}") }

// EndsWithFile reports whether a path's last part is the writer's file's name.
func (t Template) EndsWithFile() bool { return t.tokens[len(t.tokens)-1] == "{file}" }

// Joins reports whether all writers' records of one key go to one file.
func (t Template) Joins() bool {
	for _, tok := range t.tokens {
		if tok == "{file}" || tok == "{task}" {
			return false
		}
	}
	return true
}

// Path fills in the template and adds ext. Different keys give different paths. A key
// starts with the value of each of Columns, behind its length as four bytes.
func (t Template) Path(key, file, task, ext string) string {
	values := make([]string, len(t.Columns))
	for i := range values {
		end := 4 + int(binary.LittleEndian.Uint32([]byte(key[:4])))
		values[i], key = key[4:end], key[end:]
	}
	var path pathBuilder
	for _, tok := range t.tokens {
		switch _, isColumn := columnOf(tok); {
		case isColumn:
			t.escape(values[0], path.atName(), false, path.add)
			values = values[1:]
		case tok == "{key}":
			t.escape(key, path.atName(), t.nests(key, path.atName()), path.add)
		case tok == "{file}":
			path.add(file)
		case tok == "{task}":
			path.add(task)
		default:
			path.add(tok)
		}
	}
	path.add(ext)
	return path.finish()
}

// nests reports whether a key's slashes make directories.
func (t Template) nests(key string, startsName bool) bool {
	if len(key) > maxNestedKey || !strings.Contains(key, "/") {
		return false
	}
	length := 0
	t.escape(key, startsName, true, func(text string) { length += len(text) })
	return length <= maxNestedKey
}

// escape passes a key's spelling to add, in pieces.
func (t Template) escape(key string, startsName, nested bool, add func(string)) {
	if key == "" && startsName {
		add(emptyKey)
	}
	hiding := false // in a name's leading dots and underscores
	added := 0
	for i := 0; i < len(key); {
		r, size := utf8.DecodeRuneInString(key[i:])
		hiding = (r == '.' || r == '_') && startsName || r == '.' && hiding
		escape := hiding || r == '%' || r < ' ' || r == 0x7f || r == utf8.RuneError && size == 1 ||
			strings.ContainsRune(t.Reserved, r) ||
			r == '/' && (!nested || i == 0 || i == len(key)-1 || startsName)
		if escape {
			add(key[added:i])
			add(escaped[key[i]])
			added = i + 1
		}
		startsName = r == '/' && !escape
		i += size
	}
	add(key[added:])
}

// escaped holds %00 to %FF.
var escaped = func() (table [256]string) {
	const digits = "0123456789ABCDEF"
	for c := range table {
		table[c] = string([]byte{'%', digits[c>>4], digits[c&15]})
	}
	return table
}()

// Respell gives a routed file another path, for when its own is taken by a
// directory, as with the keys a and a/b. It escapes a letter or digit, which no
// key's path does.
func Respell(path string) string {
	for i := strings.LastIndexByte(path, '/') + 1; i < len(path); i++ {
		switch c := path[i]; {
		case c == '%':
			i += 2
		case '0' <= c && c <= '9', 'a' <= c|0x20 && c|0x20 <= 'z':
			return shortenNames(fmt.Sprintf("%s%%%02X%s", path[:i], c, path[i+1:]))
		}
	}
	return shortenNames(path + "%file")
}
