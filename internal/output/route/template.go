// Package route sorts records into files by a key that each one holds.
//
// A [Dialect] says where records and their keys are, a [Template] turns a key into a
// path, a [Packer] groups records by path in bounded memory, and [Unpack] then
// yields one whole file at a time. No step keeps a file open for each key.
package route

import (
	"crypto/sha256"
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
	var path []byte
	for _, tok := range t.tokens {
		switch tok {
		case "{key}":
			before := len(path)
			if path = t.appendKey(path, key, true); len(path)-before > maxNestedKey {
				path = t.appendKey(path[:before], key, false)
			}
		case "{file}":
			path = append(path, file...)
		case "{task}":
			path = append(path, task...)
		default:
			path = append(path, tok...)
		}
	}
	return shortenNames(string(path) + ext)
}

func (t Template) appendKey(path []byte, key string, nested bool) []byte {
	startsName := func() bool { return len(path) == 0 || path[len(path)-1] == '/' }
	if key == "" && startsName() {
		return append(path, emptyKey...)
	}
	hiding := false // in a name's leading dots and underscores
	for i := 0; i < len(key); {
		r, size := utf8.DecodeRuneInString(key[i:])
		hiding = (r == '.' || r == '_') && startsName() || r == '.' && hiding
		escape := hiding || r == '%' || r < ' ' || r == 0x7f || r == utf8.RuneError && size == 1 ||
			strings.ContainsRune(t.Reserved, r) ||
			r == '/' && (!nested || i == 0 || i == len(key)-1 || startsName())
		if escape {
			path = fmt.Appendf(path, "%%%02X", key[i])
		} else {
			path = append(path, key[i:i+size]...)
		}
		i += size
	}
	return path
}

// shortenNames puts a hash in place of the middle of each name that is too long.
func shortenNames(path string) string {
	if len(path) <= maxName {
		return path
	}
	names := strings.Split(path, "/")
	for i, name := range names {
		if len(name) > maxName {
			sum := sha256.Sum256([]byte(name))
			head, tail := strings.ToValidUTF8(name[:160], ""), strings.ToValidUTF8(name[len(name)-56:], "")
			names[i] = fmt.Sprintf("%s%%~%x~%s", head, sum[:16], tail)
		}
	}
	return strings.Join(names, "/")
}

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
