package shuffle

import (
	"io"
	"sync"

	"mrfs/internal/format/dialect"
)

// textWriter is the sink that writes records as the lines they were. One buffer
// is written while the next fills, so that a lone reducer uses two cores.
type textWriter struct {
	w       io.Writer
	layout  *layout
	buf     []byte
	records int64

	writing sync.WaitGroup // guards the fields below
	spare   []byte
	err     error
}

func newTextWriter(w io.Writer, l *layout, h dialect.Header) *textWriter {
	return &textWriter{w: w, layout: l, buf: h.Text(l.terminator)}
}

func (t *textWriter) put(data []byte, keyLen int, count uint64) error {
	return t.write(t.layout.body(data, keyLen), count)
}

func (t *textWriter) write(line []byte, count uint64) error {
	t.records += int64(count)
	for count > 0 {
		start := len(t.buf)
		if len(line) < ioSize {
			t.buf = append(t.buf, line...)
		} else if err := t.flush(); err != nil {
			return err
		} else if _, err := t.w.Write(line); err != nil {
			return err
		}
		t.buf = append(t.buf, t.layout.terminator)
		count--
		// Repeats are made by doubling.
		for n := uint64(1); n <= count && len(t.buf) < ioSize && len(line) < ioSize; n *= 2 {
			t.buf = append(t.buf, t.buf[start:]...)
			count -= n
		}
		if len(t.buf) >= ioSize {
			if err := t.startWrite(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *textWriter) startWrite() error {
	if err := t.wait(); err != nil || len(t.buf) == 0 {
		return err
	}
	t.buf, t.spare = t.spare[:0], t.buf
	t.writing.Go(func() { _, t.err = t.w.Write(t.spare) })
	return nil
}

// wait returns once w is no longer in use.
func (t *textWriter) wait() error {
	t.writing.Wait()
	return t.err
}

func (t *textWriter) flush() error {
	if err := t.startWrite(); err != nil {
		return err
	}
	return t.wait()
}
