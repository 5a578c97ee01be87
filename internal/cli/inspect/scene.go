package inspect

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"mrfs/reader"
)

// A scene is what was read around a spot.
type scene struct {
	spot
	// before and after are the nearest records that are anchored on each side.
	before, after []row
	// groups hold those records, if the format lists its groups.
	groups []group
	// late counts the records that are anchored before the spot and end past it.
	// straddler is the first of them.
	late      int
	straddler row
	// settled: the search back came to the straddler, or saw that there is none.
	settled bool
	// batched: the straddler shares a compressed block with other records.
	batched bool
	// block is where the codec's first block from the spot on is stored; 0 if none is.
	block int64
	// transcoded text is all anchored at 0.
	transcoded bool
	// longBefore and longAfter: the context stops short of a record that is costly to read.
	longBefore, longAfter bool
	// glimpse is the bare bytes around the spot, if no record there could be read.
	glimpse *row
	// hosts are those of the pieces that meet here, by piece.
	hosts map[int][]string
	// kept is how many bytes a row keeps on each side of its mark.
	kept int64
	// shift is how many columns the records are scrolled to the right.
	shift int
	// err ended the reading; what was read until then stands.
	err error
}

// A row is as much of a record as a screen can show.
type row struct {
	start, end, anchor int64
	piece              int // that owns it
	header, multiLine  bool
	// into is how far past the record's start the spot lies, if it has a place in text.
	into   int64
	marked bool
	// verbatim: the marked text is the file's decoded bytes, so into counts in those.
	verbatim bool
	// text is the record's bytes from skipped on; more follows if clipped.
	text    []byte
	skipped int64
	clipped bool
}

// rowBytes, on each side of a mark, fill the widest of windows.
const rowBytes = 1 << 10

// unmarked is a mark that lies in no record.
const unmarked = -1

// bareRow is a record's row, less its text.
func (s *scene) bareRow(rec *reader.Record) row {
	r := row{start: rec.Offset, end: rec.End, anchor: rec.Anchor}
	r.piece = s.in.pieceOf(s.file, r)
	r.header = rec.Offset == 0 && rec.Anchor == 0 && s.in.headerRecords() > 0
	r.multiLine = bytes.ContainsAny(rec.Value, "\r\n") && s.in.Reader.Traits().HoldsLineEnds
	return r
}

// newRow copies from a record. mark is the spot in the terms of its offsets.
func (s *scene) newRow(rec *reader.Record, mark int64) (r row, err error) {
	text := rec.Framed
	switch {
	case rec.Stream != nil:
		text, err = io.ReadAll(io.LimitReader(rec.Stream, s.kept+1))
	case rec.Key != nil && text == nil:
		text = slices.Concat(head(rec.Key, s.kept), []byte{'\t'}, head(rec.Value, s.kept))
	case text == nil:
		text = rec.Value
	case rec.Start > rec.Offset:
		text = append([]byte("\ufeff"), text...)
	}
	r = s.bareRow(rec)
	if rec.Framed != nil && r.start <= mark && mark < r.end {
		r.mark(text, mark-r.start, s.kept)
		r.verbatim = true
	} else {
		r.into, r.text, r.clipped = mark-r.start, bytes.Clone(text[:min(s.kept, int64(len(text)))]), s.kept < int64(len(text))
	}
	return r, err
}

// mark points the row at a byte of its text, and keeps so many bytes on each side.
func (r *row) mark(text []byte, at, kept int64) {
	end := min(at+kept, int64(len(text)))
	r.marked, r.into, r.skipped = true, at, max(at-kept, 0)
	r.text, r.clipped = bytes.Clone(text[r.skipped:end]), end < int64(len(text))
}

// head is a field's first bytes: one more than a row keeps, to show that more follow.
func head(field []byte, kept int64) []byte { return field[:min(int64(len(field)), kept+1)] }

// inBlocks reports whether the rows were found by entering compressed data in its
// middle, so that their decoded offsets have no common base.
func (s *scene) inBlocks() bool {
	return s.in.codec(s.file) != "" && s.file.Splittable && !s.transcoded && !s.in.byCount() && !s.isStart()
}

// outOfReach reports whether the record under the spot was too long to read.
func (s *scene) outOfReach() bool {
	return s.longBefore && !s.settled || s.longAfter && s.late == 0 && len(s.after) == 0
}

// nothingFollows reports whether no record is anchored past the spot.
func (s *scene) nothingFollows() bool { return len(s.after) == 0 && !s.longAfter }

// boundary is where the records anchored after a cut begin: a stored offset, of
// their sync mark or codec's block if they have one; a decoded one if they were counted.
func (s *scene) boundary() int64 {
	switch {
	case s.nothingFollows():
		return s.file.length()
	case len(s.after) == 0:
		return s.before[len(s.before)-1].end
	case s.in.entry() != "", s.inBlocks():
		return s.after[0].anchor
	}
	return s.after[0].start
}

// barren is the run of pieces, around a cut, that are seen to own no record.
func (s *scene) barren() (first, last int, found bool) {
	if !s.isCut() || s.err != nil || s.outOfReach() {
		return 0, 0, false
	}
	last = s.file.lastPiece()
	if n := len(s.before); n > 0 {
		if first = s.before[n-1].piece; !s.before[n-1].header {
			first++
		}
	}
	if len(s.after) > 0 {
		last = s.after[0].piece - 1
	} else if s.longAfter {
		last = s.piece - 1
	}
	return first, last, first <= last
}

// fail notes why reading ended, and reports whether it was only the allowance.
func (s *scene) fail(err error) (tooCostly bool) {
	if errors.Is(err, errAllowance) {
		return true
	}
	s.err = err
	return false
}
