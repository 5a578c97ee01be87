package route

import (
	"encoding/binary"
	"io"
	"slices"
	"strings"
	"unsafe"

	"mrfs/internal/base/offheap"
)

const (
	// A Packer may always hold minMemory. It borrows the rest from the budget.
	minMemory  = 256 << 10
	borrowStep = 256 << 10
	// Larger batches are no faster.
	batchBytes = 16 << 20
	// A Packer remembers at most about this many bytes of keys and paths, and then starts afresh.
	nameBytes = 32 << 20
	// nameOverhead is what the maps and slices take for each.
	nameOverhead = 64
	// A longer key is not remembered.
	longKey = 64 << 10

	entrySize = 8 // a record's id and length
)

// A Packer groups records by path. It writes a pack: a series of runs, each of
// chunks in path order. A chunk is a path and that path's records, each behind
// its length as a uvarint. A Packer must end in Finish or Abort.
type Packer struct {
	// Check, if set, may refuse a path when a key first leads to it. It must not keep the path.
	Check func(path string) error

	w    io.Writer
	runs []int64
	// The bounds are batchBytes and nameBytes.
	maxBatch, maxNames int
	budget             *budget
	borrowed           int64

	ids   map[string]uint32
	paths []string
	sizes []int // by id, within the batch
	names int   // bytes remembered
	era   int   // counts how often the ids were forgotten

	used  []uint32       // the ids in the batch
	batch offheap.Buffer // each record behind its id and length
	run   offheap.Buffer
}

// NewPacker returns a Packer that writes to w.
func NewPacker(w io.Writer) *Packer {
	p := &Packer{w: w, maxBatch: batchBytes, maxNames: nameBytes, budget: shared.Load(), ids: map[string]uint32{}}
	p.budget.packers.Add(1)
	return p
}

// Writer returns a writer whose records go to the paths of their keys, which
// count into seen. pathOf must not keep the key.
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
			// The key may be a whole line of any length, so it is not copied.
			path := pathOf(unsafe.String(unsafe.SliceData(key), len(key)))
			if p.Check != nil {
				if err := p.Check(path); err != nil {
					return err
				}
			}
			id = p.idOf(path)
			if len(key) <= longKey {
				ids[string(key)] = id
				p.names += len(key) + nameOverhead
			}
		}
		return p.add(id, record)
	})
}

func (p *Packer) idOf(path string) uint32 {
	id, ok := p.ids[path]
	if !ok {
		id, path = uint32(len(p.paths)), strings.Clone(path)
		p.ids[path] = id
		p.paths, p.sizes = append(p.paths, path), append(p.sizes, 0)
		p.names += len(path) + nameOverhead
	}
	return id
}

func (p *Packer) add(id uint32, record []byte) error {
	if len(record) > offheap.Small && !p.hasRoomFor(len(record)) {
		return p.writeAlone(p.paths[id], record)
	}
	entry, err := p.batch.Extend(entrySize + len(record))
	if err != nil {
		return err
	}
	binary.NativeEndian.PutUint32(entry, id)
	binary.NativeEndian.PutUint32(entry[4:], uint32(len(record)))
	copy(entry[entrySize:], record)
	if p.sizes[id] == 0 {
		p.used = append(p.used, id)
	}
	p.sizes[id] += len(record)
	if p.hasRoomFor(0) {
		return nil
	}
	return p.writeRun()
}

// hasRoomFor reports whether the batch may grow by n bytes. All is counted twice:
// the batch is copied into its run, and the heap holds garbage beside the names.
func (p *Packer) hasRoomFor(n int) bool {
	batch := p.batch.Len() + n
	if batch >= p.maxBatch || p.names >= p.maxNames {
		return false
	}
	if lacking := int64(2*(batch+p.names)) - minMemory - p.borrowed; lacking > 0 {
		if !p.budget.lend(p.borrowed, lacking+borrowStep) {
			return false
		}
		p.borrowed += lacking + borrowStep
	}
	return true
}

// writeRun is a counting sort: it lays out the chunks, then copies each record
// to its place.
func (p *Packer) writeRun() error {
	if len(p.used) == 0 {
		return nil
	}
	defer p.startBatch()
	slices.SortFunc(p.used, func(a, b uint32) int { return strings.Compare(p.paths[a], p.paths[b]) })
	next := p.sizes // from here on, where each id's next record goes
	var header []byte
	for _, id := range p.used {
		size := p.sizes[id]
		header = appendChunkHeader(header[:0], p.paths[id], int64(size))
		chunk, err := p.run.Extend(len(header) + size)
		if err != nil {
			return err
		}
		copy(chunk, header)
		next[id] = p.run.Len() - size
	}
	run := p.run.Bytes()
	for batch := p.batch.Bytes(); len(batch) > 0; {
		id, end := binary.NativeEndian.Uint32(batch), entrySize+binary.NativeEndian.Uint32(batch[4:])
		next[id] += copy(run[next[id]:], batch[entrySize:end])
		batch = batch[end:]
	}
	p.runs = append(p.runs, int64(len(run)))
	_, err := p.w.Write(run)
	return err
}

// startBatch empties the batch. If other packers have started meanwhile, it gives
// back what it borrowed, so that they get their share.
func (p *Packer) startBatch() {
	for _, id := range p.used {
		p.sizes[id] = 0
	}
	p.used = p.used[:0]
	p.batch.Reset()
	p.run.Reset()
	overShare := p.borrowed > p.budget.fairShare()
	if overShare {
		p.giveBack()
	}
	if overShare || p.names >= p.maxNames || int64(4*p.names) > minMemory+p.borrowed {
		p.ids, p.paths, p.sizes, p.names = map[string]uint32{}, nil, nil, 0
		p.era++
	}
}

func (p *Packer) giveBack() {
	p.batch.Free()
	p.run.Free()
	p.budget.lent.Add(-p.borrowed)
	p.borrowed = 0
}

// writeAlone makes a run of a long record, without copying it.
func (p *Packer) writeAlone(path string, record []byte) error {
	if err := p.writeRun(); err != nil {
		return err
	}
	header := appendChunkHeader(nil, path, int64(len(record)))
	p.runs = append(p.runs, int64(len(header)+len(record)))
	if _, err := p.w.Write(header); err != nil {
		return err
	}
	_, err := p.w.Write(record)
	return err
}

func appendChunkHeader(b []byte, path string, size int64) []byte {
	b = append(binary.AppendUvarint(b, uint64(len(path))), path...)
	return binary.AppendUvarint(b, uint64(size))
}

// Finish writes what is left, and returns the length of each run.
func (p *Packer) Finish() (runs []int64, err error) {
	defer p.Abort()
	err = p.writeRun()
	return p.runs, err
}

// Abort frees the Packer's memory. After Finish it does nothing.
func (p *Packer) Abort() {
	if p.budget != nil {
		p.giveBack()
		p.budget.packers.Add(-1)
		*p = Packer{}
	}
}
