package inspect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"

	"mrfs/reader"
	"mrfs/split"
	"mrfs/store"
)

// A looker reads scenes, one at a time. It keeps what scans have learnt of each
// file, whatever the plan.
type looker struct {
	meter  *meter
	opener *split.Opener
	// scrolls: rows keep more of their records than a window shows.
	scrolls bool
}

func newLooker(st store.Store, warn func(string)) *looker {
	m := &meter{Store: st}
	return &looker{meter: m, opener: split.NewOpener(m, warn)}
}

func (l *looker) openFile(at spot, opts reader.Options) (f *reader.File, release func(), err error) {
	return l.opener.OpenFile(split.Split{Input: at.in.Name, Reader: &opts}, split.Part{File: at.file.File})
}

// keptOf is how many bytes a row keeps on each side of its mark, when there are
// so many rows on each side of a spot.
func (l *looker) keptOf(context int) int64 {
	const mostOfARow, mostOfASide = 4 << 20, 64 << 20
	if !l.scrolls {
		return rowBytes
	}
	return min(max(mostOfASide/int64(context+1), rowBytes), mostOfARow)
}

// A search is one look under way.
type search struct {
	*scene
	reader *reader.File
	meter  *meter
	want   int // records on each side
}

// look reads the records that decide a spot, and up to context records on each
// side as long as they come cheap.
func (l *looker) look(task context.Context, at spot, context int) *scene {
	l.meter.begin(task)
	s := &scene{spot: at, kept: l.keptOf(context)}
	if at.hit != nil {
		at.hit.fill(s)
		return s
	}
	if len(at.file.pieces) == 0 {
		return s
	}
	f, release, err := l.openFile(at, at.in.showingAll())
	if err != nil {
		s.err = err
		return s
	}
	defer release()
	s.hosts = l.hosts(at)
	glance, err := f.Glance()
	if s.transcoded, s.err = glance.Transcoded, err; err != nil {
		return s
	}
	find := search{s, f, l.meter, int(min(int64(max(context, 1)), at.in.recordLimit(at.file)))}
	if s.longBefore = find.inLongLine(); !s.longBefore {
		find.bothWays()
	}
	if (s.err != nil || s.outOfReach()) && len(s.before)+len(s.after) == 0 && find.storedAsIs() {
		s.glimpse = find.bytesAround()
	}
	return s
}

func (s search) bothWays() {
	// Glance has met any error already.
	if groups, _ := s.reader.Groups(); len(groups) > 0 {
		s.lookAtGroups(groups)
		return
	}
	// The first line, which tells how lines end, is read outside any allowance.
	_, s.err = s.reader.Header()
	if s.err == nil && !s.isStart() {
		s.longBefore = s.fail(s.backward())
	}
	if s.err == nil && !s.isEnd() && !s.outOfReach() {
		s.longAfter = s.fail(s.forward())
	}
}

func (l *looker) hosts(at spot) map[int][]string {
	locator, ok := l.meter.Store.(store.Locator)
	if !ok {
		return nil
	}
	first := at.piece
	if at.isCut() {
		first--
	}
	hosts := map[int][]string{}
	for i := first; i <= min(at.piece, at.file.lastPiece()); i++ {
		p := at.file.pieces[i]
		hosts[i] = locator.Hosts(at.file.Path, p.Start, p.End-p.Start)
	}
	return hosts
}

func (s search) storedAsIs() bool {
	return s.in.codec(s.file) == "" && !s.transcoded && !s.in.isContainer()
}

// plain reports whether records are found by a look at the stored bytes beside them.
func (s search) plain() bool {
	return s.storedAsIs() && !s.in.Reader.NeedsIndex(s.file.Path)
}

// allowDeciding limits the reading for the records that decide the spot.
func (s search) allowDeciding() {
	if s.plain() && s.keepsToReach() {
		s.meter.allow(reach)
	} else {
		s.meter.allow(unlimited)
	}
}

// allowOneMore limits the reading for the next record of mere context.
func (s search) allowOneMore() {
	if s.plain() {
		s.meter.allow(256 << 10)
	} else {
		s.meter.allow(16 << 20)
	}
}

// mark is the spot in the terms of a scan's offsets. In compressed text it is the start of
// a block, and so lies ahead until the scan has come to that.
func (s search) mark(scan *reader.Scanner) int64 {
	switch {
	case s.isStart():
		return -1
	case s.isEnd(), s.transcoded && !s.in.byCount():
		return math.MaxInt64
	case !s.inBlocks():
		return s.nominal()
	}
	stored, decoded, found := scan.Block(s.nominal())
	if !found {
		return math.MaxInt64
	}
	s.block = stored
	return decoded
}

// rows scans a range until visit has had enough.
func (s search) rows(r reader.Range, visit func(row) (more bool)) error {
	scan, err := s.reader.Scan(r)
	if err != nil {
		return err
	}
	defer scan.Close()
	for {
		rec, err := scan.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		row, err := s.newRow(rec, s.mark(scan))
		if err != nil || !visit(row) {
			return err
		}
	}
}

func (s search) forward() error {
	s.allowDeciding()
	r := reader.Range{Start: s.nominal(), End: max(s.file.Size, 1)}
	if s.in.byCount() && !s.asked {
		r = reader.Range{From: s.file.pieces[s.piece].From, End: math.MaxInt64}
	}
	return s.rows(r, func(r row) bool {
		s.after = append(s.after, r)
		s.allowOneMore()
		return len(s.after) < s.want
	})
}

func (s search) backward() error {
	s.allowDeciding()
	for r := range s.earlierRanges() {
		var rows []row
		late, reached := 0, false
		err := s.rows(r, func(r row) bool {
			reached = reached || r.into >= 0
			if r.into < r.end-r.start {
				if late++; late == 1 {
					s.straddler = r
				}
				s.batched = late > 1 && (s.batched || r.start == s.straddler.start)
			}
			if rows = append(rows, r); len(rows) > s.want {
				rows = rows[1:]
			}
			if s.settled {
				s.allowOneMore()
			}
			return true
		})
		if err != nil {
			return err
		}
		s.late += late
		s.before = append(rows, s.before...)
		s.before = s.before[max(len(s.before)-s.want, 0):]
		// A container's straddler always follows the last sync mark before the spot.
		if !s.settled && (reached || s.in.isContainer() && len(rows) > 0) {
			s.settled = true
			s.allowOneMore()
		}
		if s.settled && len(s.before) == s.want {
			break
		}
		if err := s.checkGap(r); !s.settled && err != nil {
			return err
		}
	}
	return nil
}

// checkGap ends a search in which no record has started since r did, once that
// alone proves the record too long. The rest of the file could be one hole.
func (s search) checkGap(r reader.Range) error {
	o := s.in.Reader
	limit := cmp.Or(o.MaxRecord, reader.DefaultMaxRecord)
	if gap := s.nominal() - r.Start; s.plain() && r.Start > 0 && gap-int64(len(o.Delimiter)+len("\r\n")) > limit {
		return fmt.Errorf("%s: offset %d: no record starts in the %s before here, so one is longer than max-record (%d bytes); raise it, or check the format",
			s.file.Path, s.nominal(), size(gap), limit)
	}
	return nil
}

// earlierRanges tiles the file from the spot back to its start, in growing steps.
func (s search) earlierRanges() iter.Seq[reader.Range] {
	return func(yield func(reader.Range) bool) {
		if s.in.byCount() && !s.asked {
			for i := s.piece - 1; i >= 0; i-- {
				p := s.file.pieces[i]
				if !yield(p.Range) {
					return
				}
			}
			return
		}
		step := int64(2 << 10)
		switch {
		case s.transcoded || !s.file.Splittable:
			step = s.file.Size
		case !s.plain():
			step = 32 << 10
		}
		for end := s.nominal(); end > 0; end, step = end-step, min(2*step, 16<<20) {
			if !yield(reader.Range{Start: max(end-step, 0), End: end}) {
				return
			}
		}
	}
}
