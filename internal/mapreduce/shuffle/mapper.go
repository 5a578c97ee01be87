package shuffle

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"sync"

	"mrfs/internal/offheap"
)

// CombineFunc runs a combiner. It reads some of one mapper's records, sorted,
// and writes any records, in any order, to take their place. It may be called
// any number of times, and must be done with in and out when it returns.
type CombineFunc func(in io.Reader, out io.Writer) error

// Mapper is the map side of a shuffle. It takes records, in writes cut anywhere,
// and must end in Close or Abort. After an error every call returns that error.
type Mapper struct {
	mu      sync.Mutex // Abort unmaps the buffer, and may come from any goroutine
	layout  *layout
	buffer  *buffer
	batch   []incoming
	pending offheap.Buffer // an unfinished line
	records int64
	err     error

	// Sorted records go either to file, or through combine to combined.
	file     *fileWriter
	combine  CombineFunc
	combined *Mapper
}

var (
	errClosed  = errors.New("the shuffle's map side is closed")
	errTooLong = fmt.Errorf("a record for the shuffle is longer than %d GiB; does the mapper end its records?", MaxRecord>>30)
)

// NewMapper starts a map file on w, which is only ever appended to: whenever
// memory (see [Options.Share]) is full, and at Close. combine may be nil.
func NewMapper(w io.Writer, o Options, memory int64, combine CombineFunc) (*Mapper, error) {
	l, err := newLayout(o)
	if err != nil {
		return nil, err
	}
	if combine == nil || l.reduce == Aggregate { // which, in Hadoop too, displaces a combiner
		m, err := newMapper(l, memory)
		if err == nil {
			m.file = newFileWriter(w, o.fingerprint())
		}
		return m, err
	}

	before := o
	before.Reducers, before.Reduce = 1, ""
	if l, err = newLayout(before); err != nil {
		return nil, err
	}
	m, err := newMapper(l, memory/2)
	if err != nil {
		return nil, err
	}
	m.combine = combine
	if m.combined, err = NewMapper(w, o, memory/2, nil); err != nil {
		m.Abort()
		return nil, err
	}
	if s := o.Streaming; s != nil {
		m.combined.layout.separator = []byte(cmp.Or(s.CombinerSeparator, "\t"))
		m.combined.layout.keyFields = max(s.CombinerKeyFields, 1)
	}
	return m, nil
}

func newMapper(l *layout, memory int64) (*Mapper, error) {
	b, err := newBuffer(l, clampShare(memory))
	if err != nil {
		return nil, err
	}
	return &Mapper{layout: l, buffer: b, batch: make([]incoming, 0, batchSize)}, nil
}

// Write implements io.Writer.
func (m *Mapper) Write(p []byte) (int, error) {
	if err := m.do(func() error { return m.write(p) }); err != nil {
		return 0, err
	}
	return len(p), nil
}

// ReadFrom implements io.ReaderFrom.
func (m *Mapper) ReadFrom(r io.Reader) (int64, error) {
	return io.CopyBuffer(struct{ io.Writer }{m}, struct{ io.Reader }{r}, make([]byte, ioSize))
}

// EndRecord ends an unfinished last record, as between the outputs of two commands.
func (m *Mapper) EndRecord() error { return m.do(m.endRecord) }

// Records returns how many records were written, before any combining.
func (m *Mapper) Records() int64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.records
}

// Close completes the map file and frees the memory. It does not close the writer.
func (m *Mapper) Close() error {
	defer m.Abort()
	return m.do(func() error {
		if err := m.endRecord(); err != nil {
			return err
		}
		if err := m.spill(); err != nil {
			return err
		}
		if m.combined != nil {
			return m.combined.Close()
		}
		return m.file.close()
	})
}

// Abort frees the memory, leaving a file that Merge refuses. After Close it does nothing.
func (m *Mapper) Abort() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.buffer != nil {
		offheap.Release(m.buffer.memory)
	}
	if m.combined != nil {
		m.combined.Abort()
	}
	m.pending.Free()
	m.buffer, m.err = nil, cmp.Or(m.err, errClosed)
}

func (m *Mapper) do(step func() error) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.err == nil {
		m.err = step()
	}
	return m.err
}

func (m *Mapper) write(p []byte) error {
	if i := bytes.IndexByte(p, m.layout.terminator); i >= 0 && m.pending.Len() > 0 {
		if err := m.hold(p[:i]); err != nil {
			return err
		}
		if err := m.endRecord(); err != nil {
			return err
		}
		p = p[i+1:]
	} else if i < 0 {
		return m.hold(p)
	}
	end := bytes.LastIndexByte(p, m.layout.terminator) + 1
	if err := m.addLines(p[:end]); err != nil {
		return err
	}
	return m.hold(p[end:])
}

func (m *Mapper) hold(part []byte) error {
	if m.pending.Len()+len(part) > MaxRecord {
		return errTooLong
	}
	return m.pending.Append(part)
}

func (m *Mapper) endRecord() error {
	if m.pending.Len() == 0 {
		return nil
	}
	defer m.pending.Free()
	if err := m.pending.Append([]byte{m.layout.terminator}); err != nil {
		return err
	}
	if m.pending.Len() > longLine && !m.layout.plain() {
		return m.addLongLine(m.pending.Bytes())
	}
	return m.addLines(m.pending.Bytes())
}

// longLine is the length from which a line's copies are kept off the heap.
const longLine = 1 << 20

// addLongLine is addLines for a line that it may destroy, which saves holding it twice.
func (m *Mapper) addLongLine(line []byte) error {
	// This is room for the line and a sort key twice as long. Only what is used costs anything.
	room, err := offheap.Allocate(3*len(line) + ioSize)
	if err != nil {
		return err
	}
	defer offheap.Release(room)
	l, usual := m.layout, m.layout.made
	l.made, l.ownsLines = room[:0], true
	defer func() { l.made, l.ownsLines = usual, false }()
	return m.addLines(line)
}

// addLines takes whole lines.
func (m *Mapper) addLines(lines []byte) error {
	for len(lines) > 0 {
		repeats := 0
		if m.layout.plain() {
			m.batch, lines, repeats = m.buffer.scanPlain(m.batch[:0], lines)
		} else {
			m.batch, lines = m.layout.scan(m.batch[:0], lines)
		}
		m.records += int64(len(m.batch) + repeats)
		for batch := m.batch; ; {
			if batch = batch[m.buffer.add(batch):]; len(batch) == 0 {
				break
			}
			var err error
			if m.buffer.groups > 0 {
				err = m.spill()
			} else {
				err, batch = m.spillAlone(batch[0]), batch[1:]
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// spillAlone makes a run of a record that is larger than the buffer.
func (m *Mapper) spillAlone(r incoming) error {
	if len(r.data) > maxBlock-maxRecordHead {
		return errTooLong
	}
	return m.writeRun(func(out sink, done func(int)) error {
		if err := out.put(r.data, r.keyLen, 1); err != nil {
			return err
		}
		defer done(int(m.layout.partition(r.data[:r.keyLen])))
		return out.flush()
	})
}

func (m *Mapper) spill() error {
	if m.buffer.groups == 0 {
		return nil
	}
	return m.writeRun(m.buffer.drain)
}

func (m *Mapper) writeRun(run func(out sink, done func(partition int)) error) error {
	if m.combine == nil {
		if err := run(m.layout.folding(&m.file.blocks), m.file.endPartition); err != nil {
			return err
		}
		return m.file.endRun()
	}

	in, feed := io.Pipe()
	var feeder sync.WaitGroup
	feeder.Go(func() { feed.CloseWithError(run(newTextWriter(feed, m.layout), func(int) {})) })
	err := m.combine(in, m.combined)
	if err == nil {
		_, err = io.Copy(io.Discard, in) // a combiner such as head may stop early
	}
	_ = in.Close()
	feeder.Wait()
	// If the combiner's output could not be taken, that is why it failed.
	return cmp.Or(m.combined.EndRecord(), err)
}
