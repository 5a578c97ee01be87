package shuffle

import (
	"context"
	"io"
	"unsafe"

	"mrfs/internal/format/dialect"
)

// Gather merges neighbouring map files into one that takes their place, so that a
// reducer has one segment to fetch instead of one from each. What [Merge] then gives
// is the same. It reads each file once, in order, and keeps within memory by
// writing a further run when that is full. The weight is for [Notes].
func Gather(ctx context.Context, w io.Writer, o Options, files []File, memory int64) (weight uint64, err error) {
	l, err := newLayout(o)
	if err != nil {
		return 0, err
	}
	if l.byColumns && o.cutsRanges() {
		if l.order, err = o.orderOfRows(); err != nil {
			return 0, err
		}
	}
	g := gatherer{merger: merger{layout: l, memory: clampShare(memory)}, options: o, file: newFileWriter(w, o.fingerprint())}
	for i := range files {
		runs, err := files[i].runs(ctx, o, span{0, l.partitions - 1})
		if err != nil {
			return 0, err
		}
		for _, run := range runs {
			if err := g.add(ctx, run); err != nil {
				return 0, err
			}
		}
	}
	if err := g.writeRun(ctx); err != nil {
		return 0, err
	}
	return g.weight, g.file.close()
}

// orderOfRows is the order that the mappers found. New fences need it, or a cut could divide a key.
func (o Options) orderOfRows() (order, error) {
	header := dialect.Header{Dialect: tabs}
	if o.Table {
		if o.Plan == nil {
			return order{}, errNotSurveyed
		}
		if header = o.Plan.Header; header.Row == "" { // so there are no rows
			return order{}, nil
		}
	}
	c, err := o.findColumns(header, nil)
	if err != nil {
		return order{}, err
	}
	return c.order, nil
}

type gatherer struct {
	merger
	options Options
	file    *fileWriter
	weight  uint64

	// runs wait to be merged. Each is in wholes too, as one segment.
	runs   [][]partitionSegment
	wholes []segment
	// indexCost and cursorCost are the least memory that they need.
	indexCost, cursorCost int
}

func (g *gatherer) add(ctx context.Context, run []partitionSegment) error {
	whole := segment{file: run[0].file, start: run[0].start}
	for _, s := range run {
		if s.start != whole.start+whole.length {
			return whole.file.failed(corrupt(s.start, "a segment is out of place"))
		}
		whole.length, whole.longest = whole.length+s.length, max(whole.longest, s.longest)
	}
	indexCost := cap(run) * int(unsafe.Sizeof(run[0]))
	if len(g.runs) >= 2 && g.indexCost+g.cursorCost+indexCost+whole.cost() > g.memory {
		if err := g.writeRun(ctx); err != nil {
			return err
		}
	}
	g.runs, g.wholes = append(g.runs, run), append(g.wholes, whole)
	g.indexCost, g.cursorCost = g.indexCost+indexCost, g.cursorCost+whole.cost()
	return nil
}

// writeRun merges the waiting runs into one.
func (g *gatherer) writeRun(ctx context.Context) error {
	if len(g.runs) == 0 {
		return nil
	}
	reading := merger{memory: g.memory - g.indexCost}
	weight, err := g.file.writeRun(g.options, g.layout, g.memory, func(out sink, done func(int)) error {
		return reading.withCursors(g.wholes, func(cursors []cursor) error {
			return g.mergePartitions(ctx, cursors, out, done)
		})
	})
	g.weight += weight
	g.runs, g.wholes, g.indexCost, g.cursorCost = nil, nil, 0, 0
	return err
}

// mergePartitions lets each run's cursor go on by one partition at a time.
func (g *gatherer) mergePartitions(ctx context.Context, cursors []cursor, out sink, done func(int)) error {
	for p := range g.layout.partitions {
		empty := true
		for i, run := range g.runs {
			c := &cursors[i]
			c.end = c.offset()
			if len(run) > 0 && run[0].partition == p {
				c.end, g.runs[i], empty = c.end+run[0].length, run[1:], false
			}
		}
		if empty {
			continue
		}
		if err := tournament(ctx, cursors, out); err != nil {
			return err
		}
		done(p)
	}
	return nil
}
