package inspect

import (
	"context"
	"errors"
	"io"
	"regexp"
	"slices"

	"mrfs/reader"
)

// A walk reads one file from its start, and stops at the records that its picker picks.
type walk struct {
	*finder
	// scene makes the rows.
	scene   *scene
	pick    picker
	pattern *regexp.Regexp
	lines   lineCounter

	scan    *reader.Scanner
	release func()
	ended   error // why scan gives no more
	count   int64 // of the records read
	// recent are the last records read: those before the first one picked, and all since.
	recent []*passed
	last   *hit
}

// A passed record is a copy of one that the walk has read. Most are never shown,
// so only a picked one is made into a row at once.
type passed struct {
	record reader.Record
	data   []byte // which record's slices point into
	picked *row
}

func (f *finder) newWalk(in *input, file *file, pick picker) *walk {
	at := spot{in: in, file: file}
	return &walk{finder: f, scene: &scene{spot: at, kept: f.keptOf(f.context)}, pick: pick, lines: lineCounter{looker: f.looker, at: at}}
}

func (w *walk) close() {
	w.closeScan()
	w.lines.close()
}

func (w *walk) closeScan() {
	if w.scan != nil {
		w.scan.Close()
		w.release()
	}
	w.scan, w.ended, w.count, w.recent = nil, nil, 0, nil
}

func (w *walk) open() error {
	f, release, err := w.openFile(w.scene.spot, w.scene.in.showingAll())
	if err != nil {
		return err
	}
	glance, err := f.Glance()
	if err == nil {
		w.scan, err = f.Scan(reader.Everything())
	}
	if err != nil {
		release()
		return err
	}
	w.release, w.scene.transcoded = release, glance.Transcoded
	return nil
}

// next returns the hit after the last one, or nil at the file's end.
func (w *walk) next(task context.Context) (*hit, error) {
	if len(w.scene.file.pieces) == 0 {
		return nil, nil
	}
	at := slices.IndexFunc(w.recent, isPicked)
	if at < 0 && errors.Is(w.ended, errAllowance) {
		w.closeScan() // the last hit's context stopped in a record, and only a new scan gets past it
	}
	if w.scan == nil {
		if err := w.open(); err != nil {
			return nil, err
		}
	}
	for at < 0 && w.ended == nil {
		w.ended = w.read(task, w.context)
		if last := len(w.recent) - 1; w.ended == nil && isPicked(w.recent[last]) {
			at = last
		}
	}
	if at < 0 {
		if errors.Is(w.ended, io.EOF) {
			return nil, nil
		}
		return nil, w.ended
	}
	for len(w.recent)-1-at < w.context && w.ended == nil {
		w.meter.allow(reach)
		w.ended = w.read(task, len(w.recent))
	}
	w.meter.allow(unlimited)
	if err := task.Err(); err != nil {
		return nil, err
	}
	return w.newHit(at)
}

func isPicked(p *passed) bool { return p.picked != nil }

// read adds the next record to recent, after at most so many of those before it.
func (w *walk) read(task context.Context, keep int) error {
	if w.count%1024 == 0 && task.Err() != nil {
		return task.Err() // between two reads of a compressed file lie many records
	}
	rec, err := w.scan.Next()
	if err != nil {
		return err
	}
	if w.count >= w.scene.in.recordLimit(w.scene.file) {
		return io.EOF
	}
	w.count++
	var p *passed
	for len(w.recent) > keep {
		p, w.recent = w.recent[0], w.recent[1:] // to be used again
	}
	if p == nil {
		p = new(passed)
	}
	if w.last == nil || w.count > w.last.record {
		if p.picked, err = w.pick(w.scene, w.count, rec); err != nil {
			return err
		}
	}
	p.hold(rec, w.scene.kept)
	w.recent = append(w.recent, p)
	return nil
}

// hold copies as much of a record as a row shows.
func (p *passed) hold(rec *reader.Record, kept int64) {
	p.record = reader.Record{Offset: rec.Offset, Start: rec.Start, End: rec.End, Anchor: rec.Anchor}
	if rec.Framed != nil {
		p.data = append(p.data[:0], head(rec.Framed, kept)...)
		p.record.Framed = p.data
		return
	}
	p.data = p.data[:0]
	if rec.Key != nil {
		p.data = append(append(p.data, head(rec.Key, kept)...), '\t')
	}
	p.data = append(p.data, head(rec.Value, kept)...)
	p.record.Value = p.data
}

func (w *walk) newHit(at int) (*hit, error) {
	record := w.count - int64(len(w.recent)-1-at)
	h := &hit{
		file: w.scene.file.index, record: record, line: record,
		longAfter: errors.Is(w.ended, errAllowance), transcoded: w.scene.transcoded,
	}
	for i := max(at-w.context, 0); i < min(at+1+w.context, len(w.recent)); i++ {
		r, err := w.scene.newRow(&w.recent[i].record, unmarked)
		switch {
		case err != nil:
			return nil, err
		case i < at:
			h.before = append(h.before, r)
		case i == at:
			h.rows = append(h.rows, *w.recent[i].picked)
		default:
			h.rows = append(h.rows, r)
		}
	}
	w.recent[at].picked = nil
	w.recent, w.last = w.recent[max(at-w.context, 0):], h
	return h, nil
}

// number gives a match its line number, in a format that has lines.
func (w *walk) number(task context.Context, h *hit) error {
	if !w.scene.in.hasLines() {
		return nil
	}
	r := h.rows[0]
	offset := r.start
	if r.verbatim {
		offset += r.into
	}
	// A line may be too long to count where its records are not, as in JSON. The
	// match stands without a number.
	h.line = 0
	if w.lines.advance(task, func(_, end int64) bool { return end > offset }) == nil {
		h.line = w.lines.number
	}
	return task.Err()
}
