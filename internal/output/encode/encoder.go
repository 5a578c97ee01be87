package encode

import (
	"bufio"
	"cmp"
	"io"
	"slices"
	"sync"

	"mrfs/internal/format/dialect"
	"mrfs/internal/output/route"
)

var writeBuffers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, 256<<10) }}

// An Encoder takes the records of one file, and must be closed. It is a stack of
// writers: the format's, on the codec's, on a buffer.
type Encoder struct {
	io.Writer
	layers []io.Closer // bottom first
	buffer *bufio.Writer
}

// NewEncoder starts a file in w, with its header.
func (o *Output) NewEncoder(w io.Writer) (e *Encoder, err error) {
	buffer := writeBuffers.Get().(*bufio.Writer)
	buffer.Reset(w)
	e = &Encoder{Writer: buffer, buffer: buffer}
	if o.codec != nil {
		err = e.push(o.codec.NewWriter)
	}
	if o.start != nil && err == nil {
		err = e.push(o.start)
	}
	if o.Header != "" && err == nil {
		_, err = e.Write(append([]byte(o.Dialect.OwnHeader), o.Dialect.End))
	}
	return e, err
}

func (e *Encoder) push(start starter) error {
	w, err := start(e.Writer)
	if err == nil {
		e.Writer, e.layers = w, append(e.layers, w)
	}
	return err
}

// Close ends the encoding, and leaves the file open.
func (e *Encoder) Close() (err error) {
	for _, layer := range slices.Backward(e.layers) {
		err = cmp.Or(err, layer.Close())
	}
	err = cmp.Or(err, e.buffer.Flush())
	e.buffer.Reset(nil)
	writeBuffers.Put(e.buffer)
	return err
}

// byRecord is for a format that takes a record, or a table's row, at a time. add gets each
// without its end, and must not keep it. An error from add gains the record's number.
func byRecord(o *Output, file io.Closer, add func(record []byte) error) io.WriteCloser {
	if o.Dialect.Table {
		rows := &dialect.Cutter{Rules: o.Dialect.Rules, End: o.Dialect.End, Row: func(row, _ []byte) error { return add(row) }}
		if o.format.headless {
			rows.Header = func(dialect.Header) error { return nil }
		}
		return recordWriter{rows, file}
	}
	emit := func(record []byte) error { return add(record[:len(record)-1]) }
	return recordWriter{&route.Records{End: o.Dialect.End, Emit: emit}, file}
}

type recordWriter struct {
	io.WriteCloser
	file io.Closer
}

func (w recordWriter) Close() error { return cmp.Or(w.WriteCloser.Close(), w.file.Close()) }
