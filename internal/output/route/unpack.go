package route

import (
	"bufio"
	"cmp"
	"container/heap"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"sync"

	"mrfs/internal/output/spool"

	"golang.org/x/sync/errgroup"
)

const (
	// One merge reads at most this many packs and runs. More take a further pass.
	maxOpenPacks = 16
	maxOpenRuns  = 256
	minOpenRuns  = 16
	runBuffer    = 64 << 10
	// A chunk up to this size is read with its neighbours and kept in memory.
	smallChunk = 32 << 10
	maxPath    = 64 << 10
	// fileMemory is about what writing one file takes, with the hungriest codec.
	fileMemory = 4 << 20
)

var errDamaged = errors.New("a file of routed records is damaged; run the job again from the start")

// A Source is an open pack.
type Source interface {
	io.ReaderAt
	io.Closer
}

// A Pack is what one [Packer] wrote.
type Pack struct {
	Open func() (Source, error)
	Runs []int64
}

// Scratch returns a Pack for an open file, which stays open.
func Scratch(f *os.File, runs []int64) Pack {
	return Pack{Open: func() (Source, error) { return keptOpen{f}, nil }, Runs: runs}
}

type keptOpen struct{ io.ReaderAt }

func (keptOpen) Close() error { return nil }

// Content is all the records of one path. It can be written more than once.
type Content struct {
	chunks []chunk
	size   int64
}

// A chunk is in memory or in its pack.
type chunk struct {
	data   []byte
	stored *io.SectionReader
}

var copyBuffers = sync.Pool{New: func() any { return new([256 << 10]byte) }}

// CopyTo writes the records to w.
func (c Content) CopyTo(w io.Writer) error {
	buf := copyBuffers.Get().(*[256 << 10]byte)
	defer copyBuffers.Put(buf)
	for _, chunk := range c.chunks {
		if chunk.stored == nil {
			if _, err := w.Write(chunk.data); err != nil {
				return err
			}
			continue
		}
		size := chunk.stored.Size()
		n, err := io.CopyBuffer(struct{ io.Writer }{w}, io.NewSectionReader(chunk.stored, 0, size), buf[:])
		if err != nil {
			return err
		}
		if n < size {
			return errDamaged
		}
	}
	return nil
}

// Unpack calls write once for each path, in up to workers goroutines. A path's
// records keep the order of the packs, then the order written.
func Unpack(packs []Pack, tmp string, workers int, write func(path string, records Content) error) error {
	var runs []run
	for i := range packs {
		runs = appendRuns(runs, &packs[i])
	}
	for mergeable(runs) < len(runs) {
		f, err := spool.Scratch(tmp)
		if err != nil {
			return err
		}
		defer f.Close()
		if runs, err = condense(runs, f); err != nil {
			return err
		}
	}
	return merge(runs, workers, write)
}

type run struct {
	pack        *Pack
	start, size int64
}

func appendRuns(runs []run, pack *Pack) []run {
	var start int64
	for _, size := range pack.Runs {
		runs = append(runs, run{pack, start, size})
		start += size
	}
	return runs
}

// mergeable returns how many of the first runs one merge can take.
func mergeable(runs []run) int {
	// A run takes its buffer, and perhaps a small chunk that waits to be written.
	most := min(max(int(shared.Load().merges.size/(runBuffer+smallChunk)), minOpenRuns), maxOpenRuns)
	packs := 0
	for i, r := range runs {
		if i == 0 || r.pack != runs[i-1].pack {
			packs++
		}
		if packs > maxOpenPacks || i == most {
			return i
		}
	}
	return len(runs)
}

// condense merges runs into fewer, which it writes to f.
func condense(runs []run, f *os.File) ([]run, error) {
	w := bufio.NewWriterSize(f, 1<<20)
	var sizes []int64
	for len(runs) > 0 {
		n := mergeable(runs)
		var size int64
		err := merge(runs[:n], 1, func(path string, records Content) error {
			header := appendChunkHeader(nil, path, records.size)
			size += int64(len(header)) + records.size
			if _, err := w.Write(header); err != nil {
				return err
			}
			return records.CopyTo(w)
		})
		if err != nil {
			return nil, err
		}
		runs, sizes = runs[n:], append(sizes, size)
	}
	pack := Scratch(f, sizes)
	return appendRuns(nil, &pack), w.Flush()
}

// merge starts write for each path in order, in up to workers goroutines.
func merge(runs []run, workers int, write func(string, Content) error) (err error) {
	budget, memory := shared.Load(), int64(0)
	for _, r := range runs {
		memory += min(r.size, runBuffer+smallChunk)
	}
	defer budget.merges.enter(memory)()

	var open cursors
	var source Source
	for i, r := range runs {
		if i == 0 || r.pack != runs[i-1].pack {
			if source, err = r.pack.Open(); err != nil {
				return err
			}
			defer source.Close()
		}
		section := io.NewSectionReader(source, r.start, r.size)
		c := &cursor{order: i, run: section, r: bufio.NewReaderSize(section, int(min(r.size, runBuffer)))}
		if err := c.next(); err != nil {
			return err
		}
		heap.Push(&open, c)
	}
	group, failed := errgroup.WithContext(context.Background())
	group.SetLimit(workers)
	for len(open) > 0 && failed.Err() == nil && err == nil {
		path := open[0].path
		var records Content
		if records, err = open.take(); err == nil {
			leave := budget.files.enter(fileMemory + min(records.size, int64(len(records.chunks))*smallChunk))
			group.Go(func() error {
				defer leave()
				return write(path, records)
			})
		}
	}
	return cmp.Or(group.Wait(), err)
}

// A cursor stands before the records of one chunk of a run.
type cursor struct {
	order int
	run   *io.SectionReader
	r     *bufio.Reader
	path  string
	size  int64
}

func (c *cursor) offset() int64 {
	read, _ := c.run.Seek(0, io.SeekCurrent)
	return read - int64(c.r.Buffered())
}

func (c *cursor) next() error {
	length, err := binary.ReadUvarint(c.r)
	if err != nil || length == 0 || length > maxPath {
		return damaged(err)
	}
	path := make([]byte, length)
	if _, err := io.ReadFull(c.r, path); err != nil {
		return damaged(err)
	}
	size, err := binary.ReadUvarint(c.r)
	if err != nil || size > uint64(c.run.Size()-c.offset()) || string(path) <= c.path {
		return damaged(err)
	}
	c.path, c.size = string(path), int64(size)
	return nil
}

func damaged(err error) error {
	if err == nil || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errDamaged
	}
	return err
}

func (c *cursor) addTo(records *Content) error {
	records.size += c.size
	if c.size > smallChunk {
		at := c.offset()
		records.chunks = append(records.chunks, chunk{stored: io.NewSectionReader(c.run, at, c.size)})
		_, err := c.run.Seek(at+c.size, io.SeekStart)
		c.r.Reset(c.run)
		return err
	}
	data := make([]byte, c.size)
	records.chunks = append(records.chunks, chunk{data: data})
	if _, err := io.ReadFull(c.r, data); err != nil {
		return damaged(err)
	}
	return nil
}

// cursors is a heap, by path and then by run.
type cursors []*cursor

// take gathers the chunks of the first path.
func (h *cursors) take() (records Content, err error) {
	for path := (*h)[0].path; len(*h) > 0 && (*h)[0].path == path; {
		c := (*h)[0]
		if err := c.addTo(&records); err != nil {
			return records, err
		}
		if c.offset() == c.run.Size() {
			heap.Pop(h)
			continue
		}
		if err := c.next(); err != nil {
			return records, err
		}
		heap.Fix(h, 0)
	}
	return records, nil
}

func (h *cursors) Len() int      { return len(*h) }
func (h *cursors) Swap(i, j int) { (*h)[i], (*h)[j] = (*h)[j], (*h)[i] }
func (h *cursors) Push(c any)    { *h = append(*h, c.(*cursor)) }

func (h *cursors) Less(i, j int) bool {
	a, b := (*h)[i], (*h)[j]
	return cmp.Or(cmp.Compare(a.path, b.path), a.order-b.order) < 0
}

func (h *cursors) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
