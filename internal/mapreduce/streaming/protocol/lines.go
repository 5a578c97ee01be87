package protocol

import (
	"bytes"
	"fmt"
	"io"
)

// maxLine bounds the memory that an unfinished line can take.
const maxLine = 256 << 20

// Lines say how a command's output is cut into keys and values, and written
// again. A line ends with LF, CR or CRLF. Its key ends at the KeyFields-th
// Separator, or else is all of it. It is written as key, Join, value and LF.
type Lines struct {
	Separator string
	KeyFields int
	Join      string
}

// A Writer applies Lines. It must be closed.
type Writer struct {
	w               io.Writer
	keyFields       int
	separator, join []byte

	partial, out []byte
	afterCR      bool
}

// NewWriter returns a Writer to w.
func (l Lines) NewWriter(w io.Writer) *Writer {
	return &Writer{w: w, keyFields: l.KeyFields, separator: []byte(l.Separator), join: []byte(l.Join)}
}

func (w *Writer) Write(data []byte) (int, error) {
	if len(data) == 0 {
		return 0, nil
	}
	rest := data
	if w.afterCR && rest[0] == '\n' {
		rest = rest[1:]
	}
	w.afterCR = data[len(data)-1] == '\r'
	// Cutting at CR first searches each byte once for each line end.
	for {
		stretch, after, found := bytes.Cut(rest, []byte{'\r'})
		for end := bytes.IndexByte(stretch, '\n'); end >= 0; end = bytes.IndexByte(stretch, '\n') {
			w.endLine(stretch[:end])
			stretch = stretch[end+1:]
		}
		if !found {
			if len(w.partial)+len(stretch) > maxLine {
				return 0, fmt.Errorf("it wrote a line longer than %d MiB", maxLine>>20)
			}
			w.partial = append(w.partial, stretch...)
			return len(data), w.flush()
		}
		w.endLine(stretch)
		rest = bytes.TrimPrefix(after, []byte{'\n'})
	}
}

func (w *Writer) endLine(line []byte) {
	if len(w.partial) > 0 {
		w.partial = append(w.partial, line...)
		line, w.partial = w.partial, w.partial[:0]
	}
	key, value := w.cut(line)
	w.out = append(append(append(append(w.out, key...), w.join...), value...), '\n')
}

func (w *Writer) cut(line []byte) (key, value []byte) {
	start := 0
	for range w.keyFields {
		i := bytes.Index(line[start:], w.separator)
		if i < 0 {
			return line, nil
		}
		start += i + len(w.separator)
	}
	return line[:start-len(w.separator)], line[start:]
}

func (w *Writer) flush() error {
	if len(w.out) == 0 {
		return nil
	}
	_, err := w.w.Write(w.out)
	w.out = w.out[:0]
	return err
}

// Close ends an unfinished last line. It leaves the underlying writer open.
func (w *Writer) Close() error {
	if len(w.partial) > 0 {
		w.endLine(nil)
	}
	return w.flush()
}
