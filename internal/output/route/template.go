// Package route sorts records into files by a key that each one holds.
//
// A [Dialect] says where records and their keys are, a [Template] turns a key into a
// path, a [Packer] groups records by path in bounded memory, and [Unpack] then
// yields one whole file at a time. No step keeps a file open for each key.
package route

import (
	"errors"
	"fmt"
	"regexp"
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

// A Template is a path with {key}, {file} and {task} in it.
type Template struct {
	tokens []string
	// Reserved are ASCII characters that the store allows in no name.
	Reserved string
}

// ParseTemplate accepts a template whose paths are relative and visible.
func ParseTemplate(text string) (Template, error) {
	t := Template{tokens: token.FindAllString(text, -1)}
	for _, tok := range t.tokens {
		if strings.ContainsAny(tok, "{}") && tok != "{key}" && tok != "{file}" && tok != "{task}" {
			return t, fmt.Errorf("%q is not {key}, {file} or {task}", tok)
		}
	}
	if !strings.Contains(text, "{key}") {
		return t, errors.New("it has no {key}; write it as in {key}/{file}")
	}
	for name := range strings.SplitSeq(text, "/") {
		if name == "" || store.Hidden(name) || strings.Contains(name, "\x00") {
			return t, errors.New("it must be a relative path with no name that is empty or starts with . or _")
		}
	}
	return t, nil
}

// Joins reports whether all writers' records of one key go to one file.
func (t Template) Joins() bool {
	for _, tok := range t.tokens {
		if tok == "{file}" || tok == "{task}" {
			return false
		}
	}
	return true
}

// Path fills in the template and adds ext. Different keys give different paths.
func (t Template) Path(key, file, task, ext string) string {
	var path pathBuilder
	for _, tok := range t.tokens {
		switch tok {
		case "{key}":
			t.escape(key, path.atName(), t.nests(key, path.atName()), path.add)
		case "{file}":
			path.add(file)
		case "{task}":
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
