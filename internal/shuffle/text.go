package shuffle

import "io"

// textWriter is the sink that writes records as the lines they were.
type textWriter struct {
	w       io.Writer
	layout  *layout
	buf     []byte
	records int64
}

func newTextWriter(w io.Writer, l *layout) *textWriter { return &textWriter{w: w, layout: l} }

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
		for n := uint64(1); n <= count && len(t.buf) < ioSize/2 && len(line) < ioSize; n *= 2 {
			t.buf = append(t.buf, t.buf[start:]...)
			count -= n
		}
		if len(t.buf) >= ioSize/2 {
			if err := t.flush(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *textWriter) flush() error {
	if len(t.buf) == 0 {
		return nil
	}
	_, err := t.w.Write(t.buf)
	t.buf = t.buf[:0]
	return err
}
