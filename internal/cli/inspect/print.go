package inspect

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/charmbracelet/x/ansi"

	"mrfs/split"
	"mrfs/store"
)

// Options are common to the browser and the text.
type Options struct {
	Store store.Store
	// Context is the number of records shown on each side of a boundary.
	Context int
}

// The text of a whole input stops at these, so that it is quick at any size.
const (
	mostFiles, mostSpots = 40, 100
	mostReading          = 64 << 20
)

// A Printer writes the browser's view as plain text. Input that cannot be read
// is shown in its place, and the first such error is returned at the end.
type Printer struct {
	Options
	out    *bufio.Writer
	width  int
	looker *looker
	// toRead is about how many bytes the search under way reads, if it reads them all.
	toRead  atomic.Int64
	started bool
	failure error
}

// NewPrinter passes the reader's warnings to warn.
func NewPrinter(w io.Writer, width int, o Options, warn func(string)) *Printer {
	return &Printer{Options: o, out: bufio.NewWriter(w), width: width, looker: newLooker(o.Store, warn)}
}

// Plan prints each input with the first places where its splits meet.
func (p *Printer) Plan(plan *split.Plan) error {
	for _, planned := range plan.Inputs {
		in := newInput(planned, p.Store)
		if len(in.files) == 0 {
			p.section(in.title())
			continue
		}
		p.overview(in, in.files)
		spots, total, noun := in.firstSpots()
		shown := 0
		for read := int64(0); shown < len(spots) && read < mostReading && p.out.Flush() == nil; shown++ {
			p.scene(p.look(spots[shown]))
			read += p.looker.meter.read.Load()
		}
		if shown < total {
			p.section(paragraph("… and ", count(total-shown, "more "+noun)+"; --split N shows any split.", p.width, unstyled)...)
		}
	}
	return cmp.Or(p.out.Flush(), p.failure)
}

// firstSpots are cuts; under combine, splits' starts; failing both, files' starts.
func (in *input) firstSpots() (spots []spot, total int, noun string) {
	if in.Combine && len(in.Splits) > 1 {
		for _, s := range in.Splits[1:min(len(in.Splits), 1+mostSpots)] {
			spots = append(spots, in.spotOf(s.Parts[0]))
		}
		return spots, len(in.Splits) - 1, "split"
	}
	if in.cuts == 0 {
		for _, f := range in.files[:min(len(in.files), 3)] {
			spots = append(spots, spot{in: in, file: f})
		}
		return spots, len(in.files), "file"
	}
	for _, f := range in.files {
		for i := 1; i < len(f.pieces) && len(spots) < mostSpots; i++ {
			spots = append(spots, spot{in: in, file: f, piece: i})
		}
	}
	return spots, in.cuts, "cut"
}

// Split prints one split of an input, with both its ends.
func (p *Printer) Split(plan *split.InputPlan, s split.Split) error {
	in := newInput(plan, p.Store)
	start, end := in.spotOf(s.Parts[0]), in.spotOf(s.Parts[len(s.Parts)-1])
	end.piece++
	var files []*file
	for _, part := range s.Parts {
		files = append(files, in.byFile[part.File])
	}
	p.overview(in, slices.Compact(files), start, end)

	scenes := []*scene{p.look(start)}
	// To reach the end of a file that cannot be entered, all of it must be decoded.
	// Under head, the split stops short of that end.
	f := end.file
	showsFileEnd := in.Head == 0 && f.Size > 0 && !in.Reader.Traits().OneRecord && (f.Splittable || f.Size < mostReading/8)
	if !end.isEnd() || showsFileEnd {
		scenes = append(scenes, p.look(end))
	}
	p.section(paragraph("", summary(s, scenes), p.width, unstyled)...)
	for _, scene := range scenes {
		p.scene(scene)
	}
	return cmp.Or(p.out.Flush(), p.failure)
}

// Find searches for a record. show then prints it, with its split and the reason.
// Lines are counted through the first input's files, end to end.
func (p *Printer) Find(task context.Context, plan *split.Plan, q Query) (show func() error, err error) {
	find := &finder{looker: p.looker, context: p.Context}
	defer find.close()
	for _, planned := range plan.Inputs {
		var h *hit
		in := newInput(planned, p.Store)
		p.toRead.Store(in.total)
		if q.Pattern != nil {
			h, err = find.match(task, in, in.files, q, nil)
		} else {
			if in.hasLines() {
				p.toRead.Add(in.total) // once for the line, and once for its record
			}
			h, err = find.line(task, in, in.files, q.Line)
		}
		if h != nil {
			return func() error { return p.found(h.spot(in)) }, nil
		}
		if !errors.Is(err, errNoMatch) {
			break
		}
	}
	return nil, err
}

func (p *Printer) found(at spot) error {
	p.overview(at.in, []*file{at.file}, at)
	p.scene(p.look(at))
	return p.out.Flush()
}

// Searched is how far Find has come through an input, in percent. Any goroutine may ask.
func (p *Printer) Searched() int {
	return int(min(100*float64(p.looker.meter.read.Load())/float64(p.toRead.Load()+1), 100))
}

// summary gives a split's nominal range, and the bytes that it holds if they are stored as they are.
func summary(s split.Split, ends []*scene) string {
	first := ends[0]
	name, part := first.splitName(first.piece), s.Parts[0]
	if len(s.Parts) > 1 {
		return fmt.Sprintf("%s combines %s, with a nominal %s in all.", name, count(len(s.Parts), "part"), count(s.Length(), "byte"))
	}
	text := fmt.Sprintf("%s has the nominal range %d to %d", name, part.Start, part.End)
	last := ends[len(ends)-1]
	switch {
	case first.err != nil || last.err != nil || first.outOfReach() || last.outOfReach() || first.longAfter && len(first.after) == 0:
	case first.nothingFollows() || first.after[0].piece != first.piece:
		text += ", and is empty"
	case len(ends) == 2 && len(last.before) > 0 && first.in.codec(first.file) == "" && !first.transcoded:
		from, to := first.after[0].start, last.before[len(last.before)-1].end
		text += fmt.Sprintf("; its %ss lie from %d to %d (%s)", first.noun(), from, to, count(to-from, "byte"))
	}
	return text + "."
}

func (p *Printer) look(at spot) *scene {
	s := p.looker.look(context.Background(), at, p.Context)
	p.failure = cmp.Or(p.failure, s.err)
	return s
}

func (p *Printer) overview(in *input, files []*file, marks ...spot) {
	title := paragraph("", ansi.Strip(in.title()), p.width, unstyled)
	p.section(slices.Concat(title, in.formulaLines(files[0], p.width), in.noteLines(p.width))...)
	lines := in.fileLines(files[:min(len(files), mostFiles)], p.width, marks...)
	if len(files) > mostFiles {
		lines = append(lines, "  … and "+count(len(files)-mostFiles, "more file"))
	}
	p.section(lines...)
}

func (p *Printer) scene(s *scene) {
	p.section(append([]string{s.heading() + s.file.name()}, s.facts(p.width)...)...)
	p.section(s.records(p.Context, p.width, true)...)
	p.section(s.verdict(p.width)...)
}

// section writes lines after a blank one. A failure shows at the next Flush.
func (p *Printer) section(lines ...string) {
	if p.started && len(lines) > 0 {
		_ = p.out.WriteByte('\n')
	}
	p.started = true
	for _, line := range lines {
		_, _ = fmt.Fprintln(p.out, strings.TrimRight(ansi.Strip(line), " "))
	}
}
