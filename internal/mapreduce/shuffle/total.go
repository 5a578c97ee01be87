package shuffle

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
)

// This file is the total order. No key's part is known until every mapper has
// ended, so a mapper writes each run as one partition, and after it a second that
// holds the run's fences: evenly spaced keys, with where they lie in the run and the
// weight of the records since the fence before. Merged, all fences tell where to cut
// the keys into parts of equal weight. A reducer then finds its part in each run by
// that run's fences. So nothing is sampled ahead, and no mapper runs twice.

const (
	fencePartition = 1
	// Any start of a key will do for a fence or a cut, so a long one is cut short.
	maxFenceKey = 4 << 10
)

// cutsRanges reports whether partitions are ranges of keys, not hashes.
func (o Options) cutsRanges() bool { return o.TotalOrder && o.Partitions() > 1 }

type fence struct {
	key    []byte
	block  int64 // where the block with its record starts
	weight uint64
}

// A fencer is the sink that writes a run and notes its fences. It starts with one
// for each record, and thins them out whenever it has too many.
type fencer struct {
	layout   *layout
	file     *fileWriter
	most     int // fences
	maxBytes int // of their keys

	fences             []fence
	bytes              int
	block              int64
	step, since, total uint64
}

// newFencer allows so many fences that the parts' sizes are off by a few percent.
func newFencer(l *layout, file *fileWriter, parts, share int) *fencer {
	return &fencer{layout: l, file: file, most: min(max(32*parts, 256), 1<<16), maxBytes: max(share/16, 16*maxFenceKey)}
}

func (f *fencer) put(data []byte, keyLen int, count uint64) error {
	blocks := &f.file.blocks
	if !blocks.open {
		f.block = blocks.position()
	}
	if f.layout.reduce == "" {
		f.since += uint64(len(f.layout.body(data, keyLen))+1) * count
	} else {
		f.since += uint64(len(data) + 1) // it becomes one line, whatever its count
	}
	if f.since >= f.step {
		key := f.layout.cutKey(data[:keyLen])
		key = bytes.Clone(key[:min(len(key), maxFenceKey)])
		f.fences, f.bytes = append(f.fences, fence{key, f.block, f.since}), f.bytes+len(key)
		f.total, f.since = f.total+f.since, 0
		if len(f.fences) > 1 && (len(f.fences) >= f.most || f.bytes > f.maxBytes) {
			f.thin()
		}
	}
	return blocks.put(data, keyLen, count)
}

// thin makes the step twice a fence's mean weight, and joins those that weigh less.
func (f *fencer) thin() {
	f.step = max(2*f.total/uint64(len(f.fences)), f.step+f.step/2)
	kept := f.fences[:0]
	f.bytes = 0
	var since uint64
	for _, old := range f.fences {
		if since += old.weight; since >= f.step {
			old.weight, since = since, 0
			kept, f.bytes = append(kept, old), f.bytes+len(old.key)
		}
	}
	f.fences, f.since, f.total = kept, since, f.total-since
}

func (f *fencer) flush() error { return f.file.blocks.flush() }

// endRun writes the fences after the run's records, and returns their weight.
func (f *fencer) endRun() (weight uint64, err error) {
	if len(f.fences) > 0 {
		f.fences[len(f.fences)-1].weight += f.since
	}
	for _, fence := range f.fences {
		record := binary.AppendUvarint(fence.key, uint64(fence.block))
		if err := f.file.blocks.put(record, len(fence.key), fence.weight); err != nil {
			return 0, err
		}
	}
	err = f.flush()
	f.file.endPartition(fencePartition)
	return f.total + f.since, err
}

// sinkFunc is a sink that has nothing to flush.
type sinkFunc func(data []byte, keyLen int, count uint64) error

func (s sinkFunc) put(data []byte, keyLen int, count uint64) error { return s(data, keyLen, count) }

func (sinkFunc) flush() error { return nil }

// chooseCuts gives each part its share of the weight that the parts before have left,
// so one heavy key does not leave the next parts empty.
func chooseCuts(ctx context.Context, o Options, files []File, left uint64, memory int64, tmp string) (cuts [][]byte, err error) {
	segments, err := segmentsOf(ctx, files, o, fencePartition)
	if err != nil {
		return nil, err
	}
	var key []byte
	var ofKey, ofPart uint64
	endKey := func() {
		parts := uint64(o.Partitions() - len(cuts))
		if ofPart > 0 && parts > 1 && ofPart+ofKey/2 > left/parts {
			cuts, left, ofPart = append(cuts, bytes.Clone(key)), left-min(ofPart, left), 0
		}
		ofPart, ofKey = ofPart+ofKey, 0
	}
	m := merger{layout: &layout{}, memory: clampShare(memory)}
	err = m.mergeInPasses(ctx, segments, tmp, sinkFunc(func(data []byte, keyLen int, weight uint64) error {
		if !bytes.Equal(data[:keyLen], key) {
			endKey()
			key = append(key[:0], data[:keyLen]...)
		}
		ofKey += weight
		return nil
	}))
	endKey()
	return cuts, err
}

// A part of a total order holds the sort keys from from, and below to unless that is nil.
type part struct{ from, to []byte }

// part is false for one past the last cut.
func (p *Plan) part(i int) (_ part, ok bool) {
	var r part
	if i > len(p.Cuts) {
		return r, false
	}
	if i > 0 {
		r.from = p.Cuts[i-1]
	}
	if i < len(p.Cuts) {
		r.to = p.Cuts[i]
	}
	return r, true
}

var errEnough = errors.New("no more fences are needed")

// segments returns the blocks of each run that may hold records of the part.
func (p part) segments(ctx context.Context, files []File, o Options, memory int64) ([]segment, error) {
	var runs, fences []segment
	for i := range files {
		own, err := files[i].runs(ctx, o, span{0, fencePartition})
		if err != nil {
			return nil, err
		}
		for _, run := range own {
			if len(run) != 2 {
				return nil, files[i].failed(corrupt(run[0].start, "a run has no fences"))
			}
			runs, fences = append(runs, run[0].segment), append(fences, run[1].segment)
		}
	}
	m := merger{memory: clampShare(memory)}
	for i := range runs {
		run := &runs[i]
		start, end := run.start, run.start+run.length
		lastBlock := end
		err := m.merge(ctx, fences[i:i+1], sinkFunc(func(data []byte, keyLen int, _ uint64) error {
			at, _ := uvarint(data[keyLen:])
			switch key, block := data[:keyLen], int64(at); {
			case block < start || block >= end:
				return run.file.failed(corrupt(fences[i].start, "a fence is out of range"))
			case block > lastBlock:
				end = block
				return errEnough
			case bytes.Compare(key, p.from) < 0:
				start = block
			case p.to == nil:
				return errEnough
			case bytes.Compare(key, p.to) >= 0:
				lastBlock = block
			}
			return nil
		}))
		if err != nil && !errors.Is(err, errEnough) {
			return nil, err
		}
		run.start, run.length = start, end-start
	}
	return runs, nil
}

// A partFilter passes on only the records of its part.
type partFilter struct {
	part
	sink
}

func (f *partFilter) put(data []byte, keyLen int, count uint64) error {
	if f.from != nil {
		if bytes.Compare(data[:keyLen], f.from) < 0 {
			return nil
		}
		f.from = nil // records come in order
	}
	if f.to != nil && bytes.Compare(data[:keyLen], f.to) >= 0 {
		return nil
	}
	return f.sink.put(data, keyLen, count)
}
