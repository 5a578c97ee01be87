package split

import (
	"cmp"
	"math"

	"mrfs/reader"
)

// defaultBlockSize stands in for the block size of a store without blocks.
const defaultBlockSize = 128 << 20

const (
	// slop is how much larger than the others a file's last split may be.
	slop = 1.1
	// With several splits each, workers finish close together. Below the floor,
	// starting a task costs more than sharing the work gains.
	splitsPerWorker  = 4
	workerSplitFloor = 1 << 20
)

// A Sizing is the terms of Hadoop's formula for one file:
// Size = max(Min, min(Limit, Block)).
type Sizing struct {
	Size, Min, Block int64
	// Limit is max-split, or the goal under maps or Workers; math.MaxInt64 if none.
	Limit int64
}

// Sizing tells how a file of this input is cut, if it is cut by size.
func (p *InputPlan) Sizing(f *File) Sizing { return p.sizing(f, p.limit()) }

func (p *InputPlan) limit() int64 {
	switch {
	case p.Maps > 0 && !p.Combine:
		return p.StoredSize() / p.Maps
	case p.MaxSplit > 0:
		return p.MaxSplit
	case p.Workers > 0 && p.MinSplit == 0 && p.BlockSize == 0:
		return max(p.StoredSize()/int64(p.Workers*splitsPerWorker)+1, workerSplitFloor)
	}
	return math.MaxInt64
}

func (p *InputPlan) sizing(f *File, limit int64) Sizing {
	s := Sizing{Limit: limit, Block: cmp.Or(p.BlockSize, f.BlockSize, defaultBlockSize)}
	if p.Combine {
		s.Size = cmp.Or(p.MaxSplit, min(s.Limit, s.Block))
		return s
	}
	s.Min = max(p.MinSplit, p.Reader.MinSplit())
	s.Size = max(s.Min, min(s.Limit, s.Block))
	return s
}

func part(f *File, start, end int64) Part { return Part{f, reader.Range{Start: start, End: end}} }

// checkCount refuses a plan that is far too large before any of it is made.
func (p *InputPlan) checkCount(limit int64) error {
	var count int64
	for _, f := range p.Files {
		if f.Splittable {
			count += (f.Size - f.start()) / p.sizing(f, limit).Size
		}
		if count > maxSplits {
			return p.tooManySplits("--split-size")
		}
	}
	return nil
}

func (p *InputPlan) cutBySize() ([][]Part, error) {
	limit := p.limit()
	if err := p.checkCount(limit); err != nil {
		return nil, err
	}
	groups := make([][]Part, 0, len(p.Files))
	for _, f := range p.Files {
		start, size := f.start(), p.sizing(f, limit).Size
		for ; f.Splittable && float64(f.Size-start)/float64(size) > slop; start += size {
			groups = append(groups, []Part{part(f, start, start+size)})
		}
		if groups = append(groups, []Part{part(f, start, f.Size)}); len(groups) > maxSplits {
			return nil, p.tooManySplits("--split-size, or use --combine")
		}
	}
	return groups, nil
}
