package reader

import (
	"bytes"
	"errors"
	"io"
)

// This file is what JSON and XML share. Their records lie in a document with gaps
// between them: brackets, commas, other keys or other elements. A gap may be of
// any length, so it is passed over as it is read, and never held.

// A gap is the stretch from one record's end to the next one's start.
type gap struct {
	file *File
	w    *window
	// nesting is the format's note of where in the document the window stands.
	// It is 0 at the file's start, and is kept in each Mark.
	nesting int64
}

// passGap moves to the next record, or returns io.EOF. It notes a mark behind the
// gap too, so that the splits which fall into a long one need not read it again.
func (s *frames) passGap() (err error) {
	if !s.pastGap {
		g := gap{s.file, s.w, s.nesting}
		err = s.gap(&g)
		if ignoreEOF(err) != nil {
			return err
		}
		s.nesting, s.pastGap = g.nesting, err == nil
		s.noteMark()
	}
	s.pastGap = false
	return err
}

func (g *gap) fail(cause error) error { return g.file.errorAt(g.w.pos, cause) }

func (g *gap) growing() bool { return g.file.src.Cut != nil && g.file.src.Cut() }

// truncated is the error for a document that the file ends in, unless the file is still growing.
func (g *gap) truncated(cause error) error {
	if g.growing() {
		return io.EOF
	}
	return g.fail(cause)
}

// more reads on. It returns io.EOF if the window holds all that is left.
func (g *gap) more() error {
	if g.w.atEOF() {
		return io.EOF
	}
	if int64(len(g.w.data())) > g.file.opts.maxRecord() {
		return g.file.tooLong(g.w.pos)
	}
	if err := g.w.fill(); err != nil {
		return g.fail(err)
	}
	return nil
}

// skipTo passes over bytes until find gives an index, and stops there. It keeps
// the last few in the window while it reads on, for they may begin what is sought.
func (g *gap) skipTo(keep int, find func(data []byte) int) error {
	for {
		data := g.w.data()
		if i := find(data); i >= 0 {
			g.w.advance(i)
			return nil
		}
		g.w.advance(max(len(data)-keep, 0))
		if err := g.more(); err != nil {
			return err
		}
	}
}

func (g *gap) skipPast(end string) error {
	err := g.skipTo(len(end)-1, func(data []byte) int { return bytes.Index(data, []byte(end)) })
	if err == nil {
		g.w.advance(len(end))
	}
	return err
}

// within turns the file's end into the error of a truncated document.
func (g *gap) within(err, cause error) error {
	if errors.Is(err, io.EOF) {
		return g.truncated(cause)
	}
	return err
}

func isSpace(c byte) bool { return c == ' ' || c == '\n' || c == '\t' || c == '\r' }

// namesShown is how many of a document's own names a message offers in place of a wrong one.
const namesShown = 8

func namesElement(o Options) bool { return o.Element != "" }

// lookahead is how much of a file's start is searched for the end of its first value.
const lookahead = 1 << 20
