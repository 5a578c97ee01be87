package split

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

// maxAlternatives bounds what one glob's braces may expand to.
const maxAlternatives = 10_000

// A braceParser checks a glob's syntax and expands its braces, which may span
// directories.
type braceParser struct {
	rest string
	// spaced: an alternative starts with a space, which is rarely meant.
	spaced bool
}

var errTooManyAlternatives = fmt.Errorf("its braces expand to more than %d patterns; use * or [0-9] instead", maxAlternatives)

// sequence parses up to the end of the glob, or of an alternative if nested.
func (p *braceParser) sequence(nested bool) ([]string, error) {
	patterns := []string{""}
	for {
		plain, err := p.plain(nested)
		if err != nil {
			return nil, err
		}
		for i := range patterns {
			patterns[i] += plain
		}
		if !strings.HasPrefix(p.rest, "{") {
			return patterns, nil
		}
		alternatives, err := p.braces()
		if err != nil {
			return nil, err
		}
		if len(patterns)*len(alternatives) > maxAlternatives {
			return nil, errTooManyAlternatives
		}
		var product []string
		for _, pattern := range patterns {
			for _, alternative := range alternatives {
				product = append(product, pattern+alternative)
			}
		}
		patterns = product
	}
}

func (p *braceParser) braces() ([]string, error) {
	var alternatives []string
	for !strings.HasPrefix(p.rest, "}") {
		if p.rest == "" {
			return nil, errors.New(`a { is never closed; write \{ for the character`)
		}
		p.spaced = p.spaced || strings.HasPrefix(p.rest, ", ")
		p.rest = p.rest[1:]
		some, err := p.sequence(true)
		if err != nil {
			return nil, err
		}
		if alternatives = append(alternatives, some...); len(alternatives) > maxAlternatives {
			return nil, errTooManyAlternatives
		}
	}
	p.rest = p.rest[1:]
	return alternatives, nil
}

// plain consumes everything up to the next brace that counts.
func (p *braceParser) plain(nested bool) (string, error) {
	var out strings.Builder
	for p.rest != "" {
		n := 1
		switch c := p.rest[0]; {
		case c == '{', nested && (c == ',' || c == '}'):
			return out.String(), nil
		case c == '}':
			out.WriteByte('\\')
		case c == '\\':
			if n = 2; len(p.rest) < n {
				return "", errors.New(`it ends in a \ that escapes nothing`)
			}
		case c == '[':
			var err error
			if n, err = setLength(p.rest); err != nil {
				return "", err
			}
		}
		out.WriteString(p.rest[:n])
		p.rest = p.rest[n:]
	}
	return out.String(), nil
}

// setLength measures the [set] that s starts with.
func setLength(s string) (int, error) {
	i := 1
	if strings.HasPrefix(s[i:], "^") || strings.HasPrefix(s[i:], "!") {
		i++
	}
	member := func() rune {
		if s[i] == '\\' && i+1 < len(s) {
			i++
		}
		r, size := utf8.DecodeRuneInString(s[i:])
		i += size
		return r
	}
	for first := i; i < len(s) && s[i] != '/'; {
		if s[i] == ']' {
			if i == first {
				return 0, errors.New(`a [] is empty; write \[ for the character`)
			}
			return i + 1, nil
		}
		low := member()
		if i+1 < len(s) && s[i] == '-' && s[i+1] != ']' {
			i++
			if high := member(); high < low {
				return 0, fmt.Errorf("the range %c-%c is reversed", low, high)
			}
		}
	}
	return 0, errors.New(`a [ is never closed; write \[ for the character`)
}

// literal unescapes a pattern that has no wildcard.
func literal(pattern string) (name string, ok bool) {
	var out strings.Builder
	for i := 0; i < len(pattern); i++ {
		switch pattern[i] {
		case '*', '?', '[':
			return "", false
		case '\\':
			if i++; i == len(pattern) {
				return out.String(), true
			}
		}
		out.WriteByte(pattern[i])
	}
	return out.String(), true
}
