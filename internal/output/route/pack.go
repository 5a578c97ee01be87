package route

import (
	"encoding/binary"
	"io"
	"slices"
	"strings"
)

const (
	batchBytes = 16 << 20
	// A Packer remembers about this many bytes of keys and paths, and then starts afresh.
	nameBytes = 32 << 20
	// nameOverhead is what the maps and slices take for each.
	nameOverhead = 64
)

// A Packer groups records by path. It writes a pack: a series of runs, each of
// chunks in path order. A chunk is a path and that path's records, each behind
// its length as a uvarint.
type Packer struct {
	w    io.Writer
	runs []int64
	// The bounds are batchBytes and nameBytes.
	maxBatch, maxNames int

	ids   map[string]uint32
	paths []string
	sizes []int // by id, within the batch
	names int   // bytes remembered
	era   int   // counts how often the ids were forgotten

	used    []uint32 // the ids in the batch
	entries []entry
	records []byte
	run     []byte
}

type entry struct{ id, size uint32 }

// NewPacker returns a Packer that writes to w.
func NewPacker(w io.Writer) *Packer {
	return &Packer{w: w, maxBatch: batchBytes, maxNames: nameBytes, ids: map[string]uint32{}}
}

// Writer returns a writer whose records go to the paths of their keys, which
// count into seen.
func (p *Packer) Writer(d Dialect, seen *Keys, pathOf func(key string) string) io.WriteCloser {
	ids, era := map[string]uint32{}, p.era
	return newSplitter(d, func(key, record []byte) error {
		if era != p.era {
			ids, era = map[string]uint32{}, p.era
		}
		id, ok := ids[string(key)]
		if !ok {
			if err := seen.add(key); err != nil {
				return err
			}
			text := string(key)
			id = p.idOf(pathOf(text))
			ids[text] = id
			p.names += len(text) + nameOverhead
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
		p.names += len(path) + nameOverhead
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
		p.records = slices.Grow(p.records, max(len(record), min(3*len(p.records), p.maxBatch-len(p.records))))
	}
	p.records = append(p.records, record...)
	if len(p.records)+8*len(p.entries) < p.maxBatch && p.names < p.maxNames {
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
	if p.names >= p.maxNames {
		clear(p.ids)
		p.paths, p.sizes, p.names = p.paths[:0], p.sizes[:0], 0
		p.era++
	}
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
