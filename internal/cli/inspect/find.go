package inspect

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"mrfs/internal/cli/printable"
)

// A Query asks for a record: the one with a line, or else the first that matches.
type Query struct {
	// Line counts from 1. In a format without lines it counts records.
	Line    int64
	Pattern *regexp.Regexp
}

// Matching is the Query for a regular expression. As in grep, ^ and $ match at
// each line of a record.
func Matching(expression string) (Query, error) {
	// Compiled alone first, so that an error quotes only what the user typed.
	if _, err := regexp.Compile(expression); err != nil {
		return Query{}, err
	}
	pattern, err := regexp.Compile(eachLine + expression)
	return Query{Pattern: pattern}, err
}

const eachLine = "(?m)"

var errNoMatch = errors.New("no record matches")

func (q Query) noMatch() error {
	return fmt.Errorf("%w %s", errNoMatch, printable.String(strings.TrimPrefix(q.Pattern.String(), eachLine)))
}

// hasLines reports whether line numbers are those that an editor shows.
func (in *input) hasLines() bool {
	o := in.Reader
	return o.IsText() && (o.Delimiter == "" || strings.Contains(o.Delimiter, "\n"))
}

// A hit is a record that a search has found. It holds for any plan of its input.
type hit struct {
	file int
	// record is its number in the file, from 1.
	record int64
	// line is what Query.Line would be for it, in its file; 0 if that is not known.
	line int64
	// earlier counts the lines of the files before, if the query counted those.
	earlier int64
	matched bool
	// outside: the line is in no record, and this is the one after it.
	outside bool
	// before holds the records before it, and rows the record and those after it.
	before, rows []row
	// longAfter: the next record after rows is costly to read.
	longAfter  bool
	transcoded bool
}

// spot is the hit's place in a plan.
func (h *hit) spot(in *input) spot {
	f, r := in.files[h.file], h.rows[0]
	at := spot{in: in, file: f, piece: in.pieceOf(f, r), asked: true, offset: r.anchor, hit: h}
	if in.byCount() {
		at.offset = r.start
	}
	return at
}

// fill gives a scene the hit's records.
func (h *hit) fill(s *scene) {
	owned := func(rows []row) (copies []row) {
		for _, r := range rows {
			r.piece = s.in.pieceOf(s.file, r)
			copies = append(copies, r)
		}
		return copies
	}
	s.before, s.after = owned(h.before), owned(h.rows)
	s.settled, s.longAfter, s.transcoded = true, h.longAfter, h.transcoded
}

// A finder runs searches, one at a time. It keeps its place in the file of the
// last match, so that the next costs only the way there.
type finder struct {
	*looker
	// context is how many records a hit has on each side.
	context int
	walk    *walk
}

func (f *finder) close() {
	if f.walk != nil {
		f.walk.close()
		f.walk = nil
	}
}

// line finds a line of some files, which are counted end to end.
func (f *finder) line(task context.Context, in *input, files []*file, n int64) (*hit, error) {
	f.close()
	f.meter.begin(task)
	var earlier int64
	for _, file := range files {
		h, lines, err := f.lineIn(task, in, file, n-earlier)
		if h != nil {
			h.earlier = earlier
		}
		if h != nil || err != nil {
			return h, err
		}
		earlier += lines
	}
	where, noun := "the input", in.lineNoun()
	if len(files) == 1 {
		where = files[0].name()
	}
	return nil, fmt.Errorf("there is no %s %d: %s has %s", noun, n, where, count(earlier, noun))
}

// lineIn finds a line of one file, or else counts its lines.
func (f *finder) lineIn(task context.Context, in *input, file *file, n int64) (h *hit, lines int64, err error) {
	w := f.newWalk(in, file, numbered(n))
	defer w.close()
	if !in.hasLines() {
		h, err = w.next(task)
		return h, w.count, err
	}
	// Records need not be lines, nor lie end to end, so the line is found first.
	if err := w.lines.advance(task, func(number, _ int64) bool { return number >= n }); err != nil || w.lines.number < n {
		return nil, w.lines.number, err
	}
	w.pick = reaching(w.lines.start)
	h, err = w.next(task)
	switch {
	case err != nil:
		return nil, 0, err
	case h == nil:
		return nil, 0, fmt.Errorf("line %d of %s is in no record that the job reads, so no split has it", n, file.name())
	}
	h.line, h.outside = n, h.rows[0].start >= w.lines.end
	h.rows[0].marked = h.rows[0].marked && !h.outside
	return h, 0, nil
}

// match finds the first match in some files, after a hit in the first of them if one is given.
func (f *finder) match(task context.Context, in *input, files []*file, q Query, after *hit) (*hit, error) {
	f.meter.begin(task)
	// A decoder that reads ahead goes on after the task has ended.
	defer f.meter.begin(context.Background())
	for _, file := range files {
		if after == nil || f.walk == nil || f.walk.last != after || f.walk.pattern != q.Pattern {
			f.close()
			f.walk = f.newWalk(in, file, matching(q.Pattern))
			f.walk.pattern, f.walk.last = q.Pattern, after
		}
		h, err := f.walk.next(task)
		if h != nil {
			h.matched = true
			err = f.walk.number(task, h)
		}
		if err != nil {
			f.close()
			return nil, err
		}
		if h != nil {
			return h, nil
		}
		after = nil
	}
	f.close()
	return nil, q.noMatch()
}
