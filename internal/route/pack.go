package route

import (
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"strings"
)

// MaxFiles is the most files that one output's keys may make.
const MaxFiles = 1_000_000

// ErrTooManyKeys reports that MaxFiles was passed.
var ErrTooManyKeys = fmt.Errorf("more than %d distinct keys; route by a coarser key, and check that a TAB follows it", MaxFiles)

const (
	batchBytes = 16 << 20
	// Longer keys are looked up by their paths, whose length is bounded.
	maxCachedKey = 256
)

// A Packer groups records by path. It writes a pack: a series of runs, each of
// chunks in path order. A chunk is a path and that path's records, each behind
// its length as a uvarint.
type Packer struct {
	w     io.Writer
	batch int
	runs  []int64

	ids   map[string]uint32
	paths []string
	sizes []int // by id, within the batch

	used    []uint32 // the ids in the batch
	entries []entry
	records []byte
	run     []byte
}

type entry struct{ id, size uint32 }

// NewPacker returns a Packer that writes to w.
func NewPacker(w io.Writer) *Packer {
	return &Packer{w: w, batch: batchBytes, ids: map[string]uint32{}}
}

// Writer returns a writer whose records go to the paths of their keys.
func (p *Packer) Writer(d Dialect, pathOf func(key string) string) io.WriteCloser {
	cache := map[string]uint32{}
	return NewSplitter(d, func(key, record []byte) error {
		id, ok := cache[string(key)]
		if !ok {
			if id = p.idOf(pathOf(string(key))); id >= MaxFiles {
				return ErrTooManyKeys
			}
			if len(key) <= maxCachedKey {
				cache[string(key)] = id
			}
		}
		return p.add(id, record)
	})
}

func (p *Packer) idOf(path string) uint32 {
	id, ok := p.ids[path]
	if !ok {
		id = uint32(len(p.paths))
		p.ids[path] = id
		p.paths, p.sizes = append(p.paths, path), append(p.sizes, 0)
	}
	return id
}

func (p *Packer) add(id uint32, record []byte) error {
	if p.sizes[id] == 0 {
		p.used = append(p.used, id)
	}
	p.sizes[id] += len(record)
	p.entries = append(p.entries, entry{id, uint32(len(record))})
	if len(p.records)+len(record) > cap(p.records) {
		p.records = slices.Grow(p.records, max(len(record), min(3*len(p.records), p.batch-len(p.records))))
	}
	p.records = append(p.records, record...)
	if len(p.records)+8*len(p.entries) < p.batch {
		return nil
	}
	return p.writeRun()
}

// writeRun is a counting sort: it lays out the chunks, then copies each record
// to its place.
func (p *Packer) writeRun() error {
	slices.SortFunc(p.used, func(a, b uint32) int { return strings.Compare(p.paths[a], p.paths[b]) })
	run := slices.Grow(p.run[:0], len(p.records)+32*len(p.used))
	next := p.sizes // from here on, where each id's next record goes
	for _, id := range p.used {
		size := p.sizes[id]
		run = appendChunkHeader(run, p.paths[id], int64(size))
		next[id] = len(run)
		run = slices.Grow(run, size)[:len(run)+size]
	}
	records := p.records
	for _, e := range p.entries {
		next[e.id] += copy(run[next[e.id]:], records[:e.size])
		records = records[e.size:]
	}
	for _, id := range p.used {
		p.sizes[id] = 0
	}
	p.run, p.used, p.entries, p.records = run, p.used[:0], p.entries[:0], p.records[:0]
	p.runs = append(p.runs, int64(len(run)))
	_, err := p.w.Write(run)
	return err
}

func appendChunkHeader(b []byte, path string, size int64) []byte {
	b = append(binary.AppendUvarint(b, uint64(len(path))), path...)
	return binary.AppendUvarint(b, uint64(size))
}

// Finish writes what is left, and returns the length of each run.
func (p *Packer) Finish() (runs []int64, err error) {
	if len(p.entries) > 0 {
		err = p.writeRun()
	}
	runs = p.runs
	*p = Packer{}
	return runs, err
}
