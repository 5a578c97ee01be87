package codec

import (
	"bufio"
	"bytes"
	"io"
)

// A linked format is a file of members that each tell where they end without being
// decoded: zstd frames, or BGZF's gzip members. One can be found from the file's middle.
type linked struct {
	// magic begins each member that holds data.
	magic string
	// longest is the most bytes that a member has, or 0 if there is no limit.
	longest int64
	// begins reports whether any member's header is next.
	begins func(in *bufio.Reader) bool
	// skip moves past the member that begins, and reports whether it was whole.
	skip func(in *bufio.Reader) bool
}

// trustedRun is more than either format stores without a header of its own. Members
// that are merely the content of another are interrupted sooner, so a run this long is real.
const trustedRun = 132 << 10

// A walk is what following members from a place has found.
type walk struct {
	// end is the first boundary at or past the goal, or else the start of a member
	// that is not whole, which its decoder will explain. before is the boundary before end.
	before, end int64
	// sound is the last boundary that had a header, or was the file's end.
	sound int64
}

func (l *linked) walk(f File, from, goal int64) (walk, error) {
	in := f.readFrom(from)
	w := walk{before: from, end: from, sound: from}
	for atEOF(in.Reader) || l.begins(in.Reader) {
		w.sound = w.end
		if w.end >= goal || atEOF(in.Reader) || !l.skip(in.Reader) {
			break
		}
		w.before, w.end = w.end, in.offset()
	}
	return w, in.source.err
}

// find walks to goal from a member before it, and from floor, a known boundary, at the
// worst. Searching forward instead could not tell a damaged member from a false magic.
// It finds nothing if the members' length is limited, and none is that near.
func (l *linked) find(f File, floor, goal int64) (w walk, found bool, err error) {
	const step = 128 << 10
	var buf []byte
	for end := goal - trustedRun; end > floor; end -= step {
		if l.longest > 0 && goal-trustedRun-end > l.longest {
			return w, false, nil
		}
		start := max(end-step, floor)
		src := source{r: Section(f.Data, start, f.Size), offset: start}
		buf = resize(buf, int(end-start)+len(l.magic)-1)
		if _, err := io.ReadFull(&src, buf); err != nil {
			return w, false, src.err
		}
		for rest := buf; ; {
			i := bytes.LastIndex(rest, []byte(l.magic))
			if i < 0 {
				break
			}
			candidate := start + int64(i)
			w, err = l.walk(f, candidate, goal)
			if err != nil || w.sound >= candidate+trustedRun {
				return w, true, err
			}
			rest = rest[:i+len(l.magic)-1]
		}
	}
	w, err = l.walk(f, floor, goal)
	return w, true, err
}
