package pipes

import (
	"context"
	"fmt"
	"iter"
	"math"
	"os"
	"slices"

	"mrfs/internal/format/dialect"
	"mrfs/reader"
	"mrfs/split"
)

// With no size given, a pipe's splits grow with what has come so far, as a
// file's would with its size. The ceiling bounds the space that they take.
const (
	splitsPerWorker       = 4
	leastSplit, mostSplit = 1 << 20, 16 << 20
)

// Streaming reports whether some pipe is still to be cut, by [Set.Splits].
func (s *Set) Streaming() bool {
	return slices.ContainsFunc(s.all(), func(p *pipe) bool { return p.streamed })
}

// Streams reports whether a file is a pipe that is cut as it arrives. The plan
// then has only its start. Each of its splits sees more of it than the last, and
// so needs a [split.Opener] of its own.
func (s *Set) Streams(f *split.File) bool {
	p := s.find(f.Path)
	return p != nil && p.streamed
}

// Splits yields an input's splits in order, each pipe's as its data arrives. A
// pipe is cut where a file with the same bytes and split size would be. It is
// read no further ahead than the caller asks, and each split takes space until
// it is given to [Set.Release]. At a pipe's end, its file in the plan gets its true size.
func (s *Set) Splits(ctx context.Context, in *split.InputPlan) iter.Seq2[split.Split, error] {
	if in.Reader.RecordsPerSplit() > 0 {
		return s.splits(ctx, in, cutByCount)
	}
	return s.splits(ctx, in, cutBySize)
}

// A cutFunc moves the cutter to the end of the split whose nominal range starts
// at start, and returns the end of that range. With isLast, no split follows.
type cutFunc func(ctx context.Context, c *cutter, in *split.InputPlan, start int64) (end int64, isLast bool, err error)

func (s *Set) splits(ctx context.Context, in *split.InputPlan, cut cutFunc) iter.Seq2[split.Split, error] {
	s.fixSeparator(in)
	return func(yield func(split.Split, error) bool) {
		index, planned := 0, in.Splits
		give := func(parts []split.Part) bool {
			name := fmt.Sprintf("split-%05d%s", index, in.Suffix)
			index++
			return yield(split.Split{Input: in.Name, Index: index - 1, Name: name, Parts: parts, Reader: &in.Reader, Columns: in.Columns}, nil)
		}
		for _, f := range in.Files {
			for ; len(planned) > 0 && planned[0].Parts[0].File == f; planned = planned[1:] {
				if !s.Streams(f) && !give(planned[0].Parts) {
					return
				}
			}
			if !s.Streams(f) {
				continue
			}
			for part, err := range s.find(f.Path).parts(ctx, in, f, cut) {
				if err != nil {
					yield(split.Split{}, err)
					return
				}
				if !give([]split.Part{part}) {
					return
				}
			}
		}
		// A combined split may start with a file that comes before the last one's.
		for _, rest := range planned {
			if !give(rest.Parts) {
				return
			}
		}
	}
}

// fixSeparator holds an input that is one slow pipe to the plan's guess. Each split
// would otherwise guess anew, from more rows than the plan had.
func (s *Set) fixSeparator(in *split.InputPlan) {
	if len(in.Files) != 1 || !s.Streams(in.Files[0]) || !in.Reader.Traits().Columns || in.Dialect.Width < 2 {
		return
	}
	if start := s.find(in.Files[0].Path).start; !start.ended && start.size < dialect.SampleSize {
		in.Reader.Separator = in.Dialect.Input.Separator
	}
}

func (p *pipe) parts(ctx context.Context, in *split.InputPlan, f *split.File, cut cutFunc) iter.Seq2[split.Part, error] {
	return func(yield func(split.Part, error) bool) {
		p.planned.Store(true)
		c := &cutter{pipe: p, options: in.Reader, seen: p.now()}
		if !canStream(in.Reader, f.Path) { // The input's first file has chosen another format.
			cut = cutAtEnd
		}
		for start, isLast := int64(0), false; !isLast; {
			from := c.at
			end, last, err := cut(ctx, c, in, start)
			if err != nil {
				yield(split.Part{}, err)
				return
			}
			isLast = last
			if end == noSplit {
				break
			}
			soFar := &split.File{Info: p.info, Splittable: f.Splittable}
			soFar.Size = c.seen.size
			r := reader.Range{Start: start, End: end, Altered: c.altered}
			if c.at.Offset > 0 {
				r.From, r.Until = &from, c.at.Offset
			}
			if !yield(split.Part{File: soFar, Range: r}, nil) {
				return
			}
			start = end
		}
		f.Size, f.Sample = c.seen.size, 0
	}
}

// noSplit is the end that a cutFunc gives when nothing was left.
const noSplit = -1

func cutBySize(ctx context.Context, c *cutter, in *split.InputPlan, start int64) (end int64, isLast bool, err error) {
	size := splitSize(in, start)
	// As in Hadoop, the last split may be a tenth over the size.
	enough := start + min(size+size/10+1, math.MaxInt64-start)
	if c.seen, err = c.pipe.await(ctx, enough); err != nil {
		return 0, false, err
	}
	switch {
	case c.seen.size >= enough:
		return start + size, false, c.toAnchor(ctx, start+size)
	case c.options.Traits().Document:
		// A split's reader stops at its last byte, and would miss that a closing bracket or tag is lacking there.
		return c.seen.size, true, c.toAnchor(ctx, c.seen.size)
	}
	c.at = reader.Mark{Offset: c.seen.size}
	return c.seen.size, true, nil
}

func splitSize(in *split.InputPlan, start int64) int64 {
	if in.MinSplit > 0 || in.MaxSplit > 0 || in.BlockSize > 0 {
		return min(in.Sizing(&split.File{}).Size, math.MaxInt64/2)
	}
	return min(max(start/int64(max(in.Workers, 1)*splitsPerWorker), leastSplit), mostSplit)
}

// cutByCount gives the nominal ranges of Hadoop's NLineInputFormat.
func cutByCount(ctx context.Context, c *cutter, in *split.InputPlan, _ int64) (end int64, isLast bool, err error) {
	records, err := c.pastRecords(ctx, in.Reader.RecordsPerSplit())
	if records == 0 {
		return noSplit, true, err
	}
	return c.at.Offset - 1, c.atEnd, err
}

// cutAtOnce is for a caller to whom the cuts mean nothing.
func cutAtOnce(ctx context.Context, c *cutter, _ *split.InputPlan, _ int64) (end int64, isLast bool, err error) {
	err = c.pastWhatHasCome(ctx)
	return c.at.Offset, c.atEnd, err
}

func cutAtEnd(ctx context.Context, c *cutter, _ *split.InputPlan, _ int64) (end int64, isLast bool, err error) {
	c.seen, err = c.pipe.await(ctx, math.MaxInt64)
	return c.seen.size, true, err
}

// Release frees the space of a split and of those before it. It does nothing for a file's.
func (s *Set) Release(done split.Split) {
	if part := done.Parts[0]; s.Streams(part.File) {
		// Opening the next split samples the bytes just before it.
		const margin = 4 << 10
		s.find(part.File.Path).release(part.Until - margin)
	}
}

// Extents visits the stretches of a local file that hold some bytes of a
// streamed pipe, for splice.
func (s *Set) Extents(f *split.File, offset, length int64, visit func(f *os.File, offset, length int64) error) error {
	return s.find(f.Path).each(offset, length, visit)
}
