package shuffle

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"unsafe"

	"mrfs/internal/base/offheap"
	"mrfs/internal/cli/printable"
	"mrfs/store"
)

// Reader is an open map file.
type Reader interface {
	io.ReaderAt
	io.Closer
}

// File is a map file that a [Mapper] wrote.
type File struct {
	Name string // for errors
	// Open may be called many times, and several of its Readers may be open at once.
	Open func() (r Reader, size int64, err error)
	// FetchOnce has [Merge] open the file once for each segment, and read that in large
	// pieces, even if this takes a pass through tmp.
	FetchOnce bool

	// remote is known once its index has been read.
	remote bool
}

// LocalFile is the File at a local path.
func LocalFile(path string) File {
	return File{Name: path, Open: func() (Reader, int64, error) {
		f, err := os.Open(path)
		if err != nil {
			return nil, 0, err
		}
		info, err := f.Stat()
		if err != nil {
			_ = f.Close()
			return nil, 0, err
		}
		return f, info.Size(), nil
	}}
}

func (f File) failed(err error) error {
	return fmt.Errorf("shuffle file %s: %w", printable.String(f.Name), err)
}

// runs is readIndex for this file. The segments point to a copy of f, as merges share their Files.
func (f File) runs(ctx context.Context, o Options, wanted span) ([][]partitionSegment, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	r, size, err := f.Open()
	if err != nil {
		return nil, f.failed(err)
	}
	defer r.Close()
	_, f.remote = r.(store.Prefetcher)
	runs, err := readIndex(r, size, o, wanted)
	if err != nil {
		return nil, f.failed(err)
	}
	for _, run := range runs {
		for i := range run {
			run[i].file = &f
		}
	}
	return runs, nil
}

// Merge writes one partition of files, which are in map order, to w: its records,
// sorted, or the results if the reducer is built in. It returns how many records it
// wrote, not counting the header that comes first under Table. An error from w is
// returned as it is.
//
// It keeps within memory (see [Options.Share]) and a few descriptors however many
// files there are, by merging in passes through unnamed files in the directory tmp.
func Merge(ctx context.Context, w io.Writer, o Options, partition int, files []File, memory int64, tmp string) (int64, error) {
	l, err := newLayout(o)
	if err != nil {
		return 0, err
	}
	if partition < 0 || partition >= o.Partitions() {
		return 0, fmt.Errorf("there is no partition %d among %d", partition, o.Partitions())
	}
	if o.Plan == nil && (o.Table || o.cutsRanges()) {
		return 0, errNotSurveyed
	}
	plan := cmp.Or(o.Plan, &Plan{})
	m := merger{layout: l, memory: clampShare(memory)}
	var segments []segment
	if !o.cutsRanges() {
		segments, err = segmentsOf(ctx, files, o, partition)
	} else if part, ok := plan.part(partition); ok {
		m.part = &part
		segments, err = part.segments(ctx, files, o, memory)
	}
	if err != nil {
		return 0, err
	}
	m.widenForOneFetch(segments)
	header, err := o.resultHeader(plan.Header)
	if err != nil {
		return 0, err
	}
	text := newTextWriter(w, l, header)
	err = m.mergeInPasses(ctx, segments, tmp, l.reducing(text, cmp.Or(header.Dialect.Separator, "\t")))
	if err == nil {
		err = text.flush() // a header with no rows
	}
	return text.records, cmp.Or(err, text.wait())
}

// segmentsOf returns a partition's segments, in map order.
func segmentsOf(ctx context.Context, files []File, o Options, partition int) (segments []segment, err error) {
	for i := range files {
		runs, err := files[i].runs(ctx, o, span{partition, partition})
		if err != nil {
			return nil, err
		}
		for _, run := range runs {
			segments = append(segments, run[0].segment)
		}
	}
	return segments, nil
}

func (m merger) mergeInPasses(ctx context.Context, segments []segment, tmp string, out sink) error {
	var previous *os.File
	for m.fitting(segments) < len(segments) {
		f, err := os.CreateTemp(tmp, "merge-")
		if err != nil {
			return err
		}
		defer f.Close()
		if err := os.Remove(f.Name()); err != nil {
			return err
		}
		if segments, err = m.pass(ctx, segments, f); err != nil {
			return err
		}
		if previous != nil && m.fitting(segments) < len(segments) {
			_ = previous.Close() // a pass that is not the last leaves nothing behind
		}
		previous = f
	}
	return m.merge(ctx, segments, out)
}

type merger struct {
	layout *layout
	memory int
	// part, if set, is the only records to keep.
	part *part
}

// cost is the least memory in which a segment can be read.
func (s segment) cost() int { return s.longest + int(unsafe.Sizeof(cursor{})) }

// widenForOneFetch gives a segment either room for all of it, or so large a share of
// the memory that every such segment of a merge can be kept open.
func (m merger) widenForOneFetch(segments []segment) {
	share := int64(m.memory) / max(maxKeptOpen(), 1)
	for i, s := range segments {
		if s.file.FetchOnce {
			segments[i].longest = max(s.longest, int(min(s.length, share)))
		}
	}
}

// fitting returns how many leading segments can be merged at once: never under two.
func (m merger) fitting(segments []segment) int {
	total := 0
	for i, s := range segments {
		if total += s.cost(); total > m.memory && i >= 2 {
			return i
		}
	}
	return len(segments)
}

// pass merges neighbouring segments into f, until what there is then fits in memory.
func (m merger) pass(ctx context.Context, segments []segment, f *os.File) ([]segment, error) {
	file := &File{Name: f.Name(), Open: func() (Reader, int64, error) { return borrowed{f}, 0, nil }}
	w := &blockWriter{w: f}
	total := 0
	for _, s := range segments {
		total += s.cost()
	}
	var merged []segment
	for len(segments) > 0 && total > m.memory {
		group := segments[:m.fitting(segments)]
		segments = segments[len(group):]
		if err := m.merge(ctx, group, m.layout.folding(w)); err != nil {
			return nil, err
		}
		s := w.endSegment()
		s.file = file
		merged = append(merged, s)
		total += s.cost()
		for _, s := range group {
			total -= s.cost()
		}
	}
	return append(merged, segments...), w.writeOut()
}

const (
	maxReadAhead = 256 << 10
	// Each read of a remote file is a request.
	maxRemoteReadAhead = 8 << 20
)

func (m merger) merge(ctx context.Context, segments []segment, out sink) error {
	if len(segments) == 0 {
		return nil
	}
	if m.part != nil {
		out = &partFilter{*m.part, out}
	}
	return m.withCursors(segments, func(cursors []cursor) error { return tournament(ctx, cursors, out) })
}

// withCursors shares the memory among cursors at the start of some segments.
func (m merger) withCursors(segments []segment, use func([]cursor) error) error {
	spare := m.memory
	for _, s := range segments {
		spare -= s.cost()
	}
	bufferSize := func(s segment) int {
		most := maxReadAhead
		if s.file.remote {
			most = maxRemoteReadAhead
		}
		return int(min(int64(s.longest+min(max(spare, 0)/len(segments), most)), s.length))
	}
	total := 1
	for _, s := range segments {
		total += bufferSize(s)
	}
	memory, err := allocate(total)
	if err != nil {
		return err
	}
	defer offheap.Release(memory)

	cursors := make([]cursor, len(segments))
	for i, s := range segments {
		n := bufferSize(s)
		cursors[i] = cursor{rest: s, end: s.start + s.length, buf: memory[:n]}
		memory = memory[n:]
	}
	defer func() {
		for i := range cursors {
			cursors[i].close()
		}
	}()
	return use(cursors)
}

// player is a cursor's place in the tournament.
type player struct {
	prefix uint64
	cursor int
}

// tournament merges with a loser tree: node i holds the loser between the
// winners of nodes 2i and 2i+1, and cursor i is leaf len(cursors)+i.
func tournament(ctx context.Context, cursors []cursor, out sink) error {
	winsTie := func(a, b player) bool {
		if a.prefix != exhausted && goesOn(a.prefix) {
			if c := bytes.Compare(cursors[a.cursor].key(), cursors[b.cursor].key()); c != 0 {
				return c < 0
			}
		}
		return a.cursor < b.cursor
	}
	n := len(cursors)
	losers, winners := make([]player, n), make([]player, 2*n)
	for i := range cursors {
		prefix, err := cursors[i].next()
		if err != nil {
			return err
		}
		winners[n+i] = player{prefix, i}
	}
	for i := n - 1; i > 0; i-- {
		a, b := winners[2*i], winners[2*i+1]
		if b.prefix < a.prefix || b.prefix == a.prefix && winsTie(b, a) {
			a, b = b, a
		}
		winners[i], losers[i] = a, b
	}

	for winner := winners[1]; winner.prefix != exhausted; {
		c := &cursors[winner.cursor]
		if len(c.block) == 0 && ctx.Err() != nil {
			return context.Cause(ctx)
		}
		err := out.put(c.data, c.keyLen, c.count)
		if err != nil {
			return err
		}
		if winner.prefix, err = c.next(); err != nil {
			return err
		}
		for i := (n + winner.cursor) / 2; i > 0; i /= 2 {
			other := losers[i]
			wins := other.prefix < winner.prefix
			if other.prefix == winner.prefix {
				wins = winsTie(other, winner)
			}
			if wins {
				other, winner = winner, other
			}
			losers[i] = other
		}
	}
	return out.flush()
}
