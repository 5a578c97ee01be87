package rows

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

const maxFixedSize = 1 << 20

// ParseSchema reads columns such as id:long,price:decimal(9,2),tags:list<string>.
// A name may stand in double quotes.
func ParseSchema(text string) ([]Field, error) {
	p := &parser{rest: text}
	fields := p.fields(0)
	p.end()
	return fields, p.err
}

// ParseNames reads the names of columns, with commas between. One that holds a comma
// stands in double quotes. No text gives nil.
func ParseNames(text string) ([]string, error) {
	if text == "" {
		return nil, nil
	}
	p := &parser{rest: text}
	var names []string
	for seen := map[string]bool{}; len(names) == 0 || p.take(","); {
		names = append(names, p.name(",", seen))
	}
	p.end()
	return names, p.err
}

// A parser keeps its first error, after which its text is empty.
type parser struct {
	rest string
	err  error
}

func (p *parser) fail(format string, args ...any) {
	if p.err == nil {
		p.err, p.rest = fmt.Errorf(format, args...), ""
	}
}

func (p *parser) take(token string) (found bool) {
	p.rest, found = strings.CutPrefix(strings.TrimSpace(p.rest), token)
	return found
}

func (p *parser) expect(token string) {
	switch {
	case p.take(token):
	case p.rest == "":
		p.fail("%q is missing at the end", token)
	default:
		p.fail("%q is missing before %.20q", token, p.rest)
	}
}

func (p *parser) end() {
	if strings.TrimSpace(p.rest) != "" {
		p.expect(",")
	}
}

// word reads up to the first of the bytes in stops.
func (p *parser) word(stops string) string {
	n := strings.IndexAny(p.rest, stops)
	if n < 0 {
		n = len(p.rest)
	}
	word := p.rest[:n]
	p.rest = p.rest[n:]
	return strings.TrimSpace(word)
}

func (p *parser) name(stops string, seen map[string]bool) (name string) {
	p.rest = strings.TrimSpace(p.rest)
	quoted, err := strconv.QuotedPrefix(p.rest)
	if err == nil && quoted[0] == '"' {
		name, _ = strconv.Unquote(quoted)
		p.rest = p.rest[len(quoted):]
	} else {
		name = p.word(stops)
		if name == "" {
			p.fail("a column has no name")
		}
	}
	if seen[name] {
		p.fail("the column %q is named twice", name)
	}
	seen[name] = true
	return name
}

func (p *parser) fields(depth int) (fields []Field) {
	for seen := map[string]bool{}; len(fields) == 0 || p.take(","); {
		name := p.name(":,<>", seen)
		if !p.take(":") {
			p.fail("the column %q has no type; write NAME:TYPE, as in id:long", name)
		}
		fields = append(fields, Field{name, p.typeOf(depth)})
	}
	return fields
}

func (p *parser) typeOf(depth int) Type {
	if depth > MaxDepth {
		p.fail("types nest more than %d deep", MaxDepth)
	}
	word := p.word(",()<>")
	i := slices.IndexFunc(typeNames, func(named Field) bool { return strings.EqualFold(named.Name, word) })
	if word == otherName {
		p.fail("Parquet has no type for a union, a record within itself or a decimal of no fixed scale; leave that column out with --columns")
	}
	if i < 0 {
		p.fail("unknown type %q; use one of %s", word, strings.Join(Names(typeNames), ", "))
		return Type{}
	}
	t := typeNames[i].Type
	switch t.Kind {
	case KindDecimal:
		if !p.take("(") {
			p.fail("a decimal needs its digits, in all and after the point, as in decimal(9,2)")
		}
		t.Precision = p.number("a decimal's precision", 1, MaxPrecision)
		if p.take(",") {
			t.Scale = p.number("a decimal's scale", 0, t.Precision)
		}
		p.expect(")")
	case KindFixed:
		p.expect("(")
		t.Size = p.number("the size of fixed", 1, maxFixedSize)
		p.expect(")")
	case KindTime, KindTimestamp:
		t.Unit = p.unit()
	case KindList, KindMap, KindStruct:
		p.expect("<")
		t = p.nested(t.Kind, depth+1)
		p.expect(">")
	}
	return t
}

func (p *parser) nested(kind Kind, depth int) Type {
	switch kind {
	case KindList:
		return ListOf(p.typeOf(depth))
	case KindMap:
		key := p.typeOf(depth)
		p.expect(",")
		return MapOf(key, p.typeOf(depth))
	}
	return Type{Kind: KindStruct, Fields: p.fields(depth)}
}

func (p *parser) number(what string, least, most int) int {
	word := p.word(",)")
	n, err := strconv.Atoi(word)
	if err != nil || n < least || n > most {
		p.fail("%s must be from %d to %d, not %q", what, least, most, word)
	}
	return n
}

func (p *parser) unit() time.Duration {
	if !p.take("(") {
		return time.Microsecond
	}
	word := p.word(")")
	p.expect(")")
	for unit, name := range unitNames {
		if name == word {
			return unit
		}
	}
	p.fail("unknown unit %q; use ms, us or ns", word)
	return 0
}
