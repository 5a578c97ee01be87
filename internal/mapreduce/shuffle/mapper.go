package shuffle

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"mrfs/internal/base/offheap"
	"mrfs/internal/format/dialect"
)

// CombineFunc runs a combiner. It reads some of one mapper's records, sorted,
// and writes any records, in any order, to take their place. It may be called
// any number of times, and must be done with in and out when it returns.
type CombineFunc func(in io.Reader, out io.Writer) error

// Mapper is the map side of a shuffle. It takes records, in writes cut anywhere,
// and must end in Close or Abort. After an error every call returns that error.
type Mapper struct {
	mu      sync.Mutex // Abort unmaps the buffer, and may come from any goroutine
	options Options
	layout  *layout
	buffer  *buffer
	batch   []incoming
	pending offheap.Buffer // an unfinished line
	records int64
	err     error

	// rows takes the place of pending if the options name columns.
	rows    *dialect.Cutter
	tallies tallies
	headers dialect.Agreement
	writer  string // whose rows these are, for errors

	// Sorted records go either to file, or through combine to combined.
	file     *fileWriter
	combine  CombineFunc
	combined *Mapper
	runs     int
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
		m, err := newMapper(o, l, memory)
		if err == nil {
			m.file = newFileWriter(w, o.fingerprint())
		}
		return m, err
	}

	before := o
	before.Reducers, before.Reduce, before.TotalOrder = 1, "", false
	if o.ByColumns() && !before.ByColumns() {
		before.KeyBy, before.KeyFields = strings.Join(o.keyColumns(), ","), 0
	}
	if l, err = newLayout(before); err != nil {
		return nil, err
	}
	m, err := newMapper(before, l, memory/2)
	if err != nil {
		return nil, err
	}
	m.combine = combine
	if m.combined, err = NewMapper(w, o, memory/2, nil); err != nil {
		m.Abort()
		return nil, err
	}
	m.combined.writer = "one run of the combiner"
	if s := o.Streaming; s != nil {
		m.combined.layout.separator = []byte(cmp.Or(s.CombinerSeparator, "\t"))
		m.combined.layout.keyFields = max(s.CombinerKeyFields, 1)
	}
	return m, nil
}

func newMapper(o Options, l *layout, memory int64) (*Mapper, error) {
	b, err := newBuffer(l, clampShare(memory))
	if err != nil {
		return nil, err
	}
	m := &Mapper{options: o, layout: l, buffer: b, batch: make([]incoming, 0, batchSize)}
	if l.byColumns {
		m.startRows()
	}
	return m, nil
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
// Under Table, a header comes next.
func (m *Mapper) EndRecord() error { return m.do(m.endRecord) }

// Records returns how many records were written, before any combining.
func (m *Mapper) Records() int64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.records
}

// Notes are complete after Close.
func (m *Mapper) Notes() Notes {
	m.mu.Lock()
	defer m.mu.Unlock()
	notes := m.layout.notes
	notes.Header = m.headers.Header
	if m.combined != nil {
		after := m.combined.Notes()
		notes.Header, notes.Weight, notes.Warnings = after.Header, after.Weight, slices.Concat(notes.Warnings, after.Warnings)
	}
	return notes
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
		if m.combined == nil {
			return m.file.close()
		}
		// Only the combiner can say what becomes of a header that has no rows.
		if m.runs == 0 && m.headers.Header.Row != "" {
			if err := m.writeRun(func(out sink, _ func(int)) error { return out.flush() }); err != nil {
				return err
			}
		}
		return m.combined.Close()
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
		err := step()
		m.err = cmp.Or(m.err, err) // a step may have kept a better one
	}
	return m.err
}

func (m *Mapper) write(p []byte) error {
	if m.rows != nil {
		_, err := m.rows.Write(p)
		return err
	}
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
	if m.rows != nil {
		return m.endRows()
	}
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
	m.layout.ownsLines = true
	defer func() { m.layout.ownsLines = false }()
	return m.withRoomFor(len(line), func() error { return m.addLines(line) })
}

// withRoomFor has add make its record, which it must store, off the heap.
func (m *Mapper) withRoomFor(length int, add func() error) error {
	// This is room for the line and a sort key twice as long. Only what is used costs anything.
	room, err := offheap.Allocate(3*length + ioSize)
	if err != nil {
		return err
	}
	defer offheap.Release(room)
	l, usual := m.layout, m.layout.made
	l.made = room[:0]
	defer func() { l.made = usual }()
	return add()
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
		if err := m.store(m.batch); err != nil {
			return err
		}
	}
	return nil
}

// store adds a batch to the buffer, and spills that whenever it is full.
func (m *Mapper) store(batch []incoming) (err error) {
	for err == nil {
		batch = batch[m.buffer.add(batch):]
		switch {
		case len(batch) == 0:
			return nil
		case m.buffer.groups > 0:
			err = m.spill()
		default:
			err, batch = m.spillAlone(batch[0]), batch[1:]
		}
	}
	return err
}

// spillAlone makes a run of a record that is larger than the buffer.
func (m *Mapper) spillAlone(r incoming) error {
	if len(r.data) > maxBlock-maxRecordHead {
		return errTooLong
	}
	return m.writeRun(func(out sink, done func(int)) error {
		if err := out.put(r.data, r.keyLen, 1+uint64(r.repeats)); err != nil {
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

func (m *Mapper) writeRun(run runSource) error {
	m.runs++
	if m.combine == nil {
		weight, err := m.file.writeRun(m.options, m.layout, len(m.buffer.memory), run)
		m.layout.notes.Weight += weight
		return err
	}

	in, feed := io.Pipe()
	var feeder sync.WaitGroup
	feeder.Go(func() { feed.CloseWithError(run(newTextWriter(feed, m.layout, m.headers.Header), func(int) {})) })
	err := m.combine(in, m.combined)
	if err == nil {
		_, err = io.Copy(io.Discard, in) // a combiner such as head may stop early
	}
	_ = in.Close()
	feeder.Wait()
	// If the combiner's output could not be taken, that is why it failed.
	return cmp.Or(m.combined.EndRecord(), err)
}
