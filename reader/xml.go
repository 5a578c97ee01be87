package reader

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
)

var xmlFormat = format{
	name: "xml", keys: []string{"element"},
	extensions: []string{".xml"}, onlyIf: namesElement,
	requires: requireElement, scan: scanFrames, framing: xmlFraming,
	text: true, needsIndex: true, overrun: "name a smaller --element",
	Traits: Traits{Document: true, HoldsLineEnds: true, Noun: "element"},
}

func requireElement(o Options) error {
	switch {
	case o.Element == "":
		return errors.New("format xml needs element, the name of the element that is a record")
	case strings.ContainsAny(o.Element, "</> \t\r\n"):
		return fmt.Errorf("element %q: give the name alone, as in --element page", o.Element)
	}
	return nil
}

func xmlFraming(o Options, _ lineEnds) framing {
	element := xmlElement(o.Element)
	return framing{gap: element.seek, frame: element.frame, anchorBack: 1}
}

// A markup is anything from < to >.
type markup struct {
	length int // 0 if data ends first, or for a section
	name   []byte
	// opens and closes are both set for <empty/>, and neither for a declaration.
	opens, closes bool
	// section is set for a comment and the like, which may be too long to hold.
	section *xmlSection
	fault   error
}

// An xmlSection holds no markup, whatever it looks like.
type xmlSection struct{ start, end string }

var xmlSections = []xmlSection{{"<!--", "-->"}, {"<![CDATA[", "]]>"}, {"<?", "?>"}}

var (
	errBareAngle    = errors.New("this is not well-formed XML: a < starts no tag; as text it must be written &lt;")
	errXMLTruncated = errors.New("the file ends inside an element, so it is truncated or a closing tag is missing")
)

// readMarkup reads what data starts with, which is a <. A DOCTYPE ends at the [
// of its inner declarations, and those are then markup of their own.
func readMarkup(data []byte) (m markup) {
	if len(data) < 2 {
		return m
	}
	if c := data[1]; c == '!' || c == '?' {
		for i, s := range xmlSections {
			if n := min(len(data), len(s.start)); string(data[:n]) == s.start[:n] {
				if n == len(s.start) {
					m.section = &xmlSections[i]
				}
				return m
			}
		}
	}
	declares := data[1] == '!'
	var quote byte
	for i := 1; i < len(data); i++ {
		switch c := data[i]; {
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '<', i == 1 && (isSpace(c) || c == '>'):
			return markup{fault: errBareAngle}
		case c == '"', c == '\'':
			quote = c
		case declares && (c == '>' || c == '['):
			return markup{length: i + 1}
		case c == '>':
			return tag(data[1:i])
		}
	}
	return m
}

// tag reads what stands between a tag's angle brackets.
func tag(inside []byte) markup {
	name, isEnd := bytes.CutPrefix(inside, []byte{'/'})
	if i := slices.IndexFunc(name, func(c byte) bool { return isSpace(c) || c == '/' }); i >= 0 {
		name = name[:i]
	}
	return markup{length: len(inside) + 2, name: name, opens: !isEnd, closes: isEnd || inside[len(inside)-1] == '/'}
}

// deepens is how the markup changes the number of open elements.
func (m markup) deepens() int64 {
	switch {
	case m.opens == m.closes:
		return 0
	case m.opens:
		return 1
	}
	return -1
}

// An xmlElement is the name of a record, prefix and all. One inside another is part of that record.
type xmlElement string

func (e xmlElement) frame(data []byte, atEOF bool) frame {
	var open int64
	for at := 0; ; {
		next := bytes.IndexByte(data[at:], '<')
		if next < 0 {
			break
		}
		at += next
		m := readMarkup(data[at:])
		if m.section != nil {
			m.length = m.section.length(data[at:])
		}
		if m.fault != nil {
			return frame{length: at, fault: m.fault}
		}
		if m.length == 0 {
			break
		}
		if at += m.length; string(m.name) == string(e) {
			open += m.deepens()
		}
		if open == 0 {
			return frame{value: at, length: at}
		}
	}
	fr := tail(data, 0, atEOF)
	if atEOF {
		fr.fault = errXMLTruncated
	}
	return fr
}

// length is that of the section which data starts with, or 0 if data ends first.
func (s *xmlSection) length(data []byte) int {
	i := bytes.Index(data[len(s.start):], []byte(s.end))
	if i < 0 {
		return 0
	}
	return len(s.start) + i + len(s.end)
}

// seek moves to the next record. The nesting is the number of open elements, by
// which a file that is cut between two records is known.
func (e xmlElement) seek(g *gap) error {
	fromStart := g.w.pos <= int64(len(utf8BOM))
	var others []string
	for {
		err := g.skipTo(0, func(data []byte) int { return bytes.IndexByte(data, '<') })
		if errors.Is(err, io.EOF) && g.nesting == 0 {
			if fromStart && g.w.pos > 0 && (len(others) > 0 || !g.growing()) {
				g.file.warnAt(0, fmt.Sprintf("no element is named %q, though it has %.40q", e, others), "check --element")
			}
			return err
		}
		var m markup
		if err == nil {
			m, err = nextMarkup(g)
		}
		switch {
		case err != nil:
			return g.within(err, errXMLTruncated)
		case m.opens && string(m.name) == string(e):
			return nil
		case g.nesting+m.deepens() < 0, string(m.name) == string(e):
			return g.fail(fmt.Errorf("this is not well-formed XML: %.40q closes no element", m.name))
		case fromStart && len(others) < namesShown && m.opens && !slices.Contains(others, string(m.name)):
			others = append(others, string(m.name))
		}
		g.nesting += m.deepens()
		g.w.advance(m.length)
	}
}

// nextMarkup reads the markup at the window's position, and passes over it if it is a section.
func nextMarkup(g *gap) (markup, error) {
	for {
		m := readMarkup(g.w.data())
		switch {
		case m.fault != nil:
			return m, g.fail(m.fault)
		case m.section != nil:
			warnOfDeclaredEncoding(g)
			g.w.advance(len(m.section.start))
			return m, g.skipPast(m.section.end)
		case m.length > 0:
			return m, nil
		}
		if err := g.more(); err != nil {
			return m, err
		}
	}
}

var declaredEncoding = regexp.MustCompile(`^<\?xml\s[^>]*?encoding\s*=\s*["']([\w.:-]+)`)

// warnOfDeclaredEncoding: a record leaves the declaration behind, so tools take it for UTF-8.
func warnOfDeclaredEncoding(g *gap) {
	if g.w.pos > 0 || g.file.transcode || g.file.opts.Encoding != "" {
		return
	}
	match := declaredEncoding.FindSubmatch(g.w.data())
	if match == nil || strings.HasSuffix(strings.ToLower(string(match[1])), "ascii") {
		return
	}
	if enc, _ := lookupEncoding(string(match[1])); enc != nil {
		g.file.warnAt(0, "its records are passed on in the encoding that it declares", fmt.Sprintf("for UTF-8, add --encoding %s", match[1]))
	}
}
