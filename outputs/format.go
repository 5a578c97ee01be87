package outputs

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"

	"mrfs/internal/codec"
	"mrfs/internal/ctxio"
	"mrfs/internal/format/seqfile"
	"mrfs/internal/output/route"
	"mrfs/store"
)

// layout is what a job's records look like, whatever output they go to.
type layout struct {
	NUL           bool
	Header        string
	HeaderRepeats bool
	Separator     string
}

// A format is an Output made ready to encode. Its Dir and IfExists are its directory's.
type format struct {
	Output
	dialect  route.Dialect
	codec    *codec.Codec
	types    seqfile.Types
	template route.Template
	keys     route.Keys
	ext      string
}

func newFormats(outputs []Output, l layout) (formats []*format, err error) {
	for i, o := range outputs {
		if slices.ContainsFunc(outputs[:i], func(other Output) bool { return other.Name == o.Name }) {
			return nil, fmt.Errorf("two outputs are named %s", o.Name)
		}
		f, err := newFormat(o, l)
		if err != nil {
			return nil, err
		}
		formats = append(formats, f)
	}
	return formats, nil
}

func newFormat(o Output, l layout) (*format, error) {
	if err := o.Validate(); err != nil {
		return nil, err
	}
	f := &format{Output: o, codec: codec.ByName(o.Compress)}
	f.dialect = route.Dialect{
		End: '\n', Column: o.RouteBy, Separator: l.Separator, OwnHeader: o.Header,
		InputHeader: trimLineEnd(l.Header), Repeated: l.HeaderRepeats,
	}
	if l.NUL {
		f.dialect.End = 0
	}
	if o.Header == inputsHeader {
		if f.dialect.OwnHeader = f.dialect.InputHeader; l.Header == "" {
			return nil, o.wrap(errors.New("out-header=input needs an input with a header; add --header repeat or --header drop"))
		}
	}
	if o.Format == formatSequence {
		f.types, _ = o.types()
	} else if f.codec != nil {
		f.ext = f.codec.Ext
	}
	if f.routed() {
		f.template, _ = route.ParseTemplate(o.Route)
		f.template.EscapeColon = !store.IsLocal(o.Dir)
	}
	return f, o.wrap(f.dialect.Check())
}

func trimLineEnd(line string) string {
	if cut, ok := strings.CutSuffix(line, "\n"); ok {
		return strings.TrimSuffix(cut, "\r")
	}
	return strings.TrimSuffix(line, "\x00")
}

func (f *format) routed() bool { return f.Route != "" }

// joined reports whether a key's pieces wait in packs for the commit to join them.
func (f *format) joined() bool { return f.routed() && f.template.Joins() }

// inPlace reports whether the file that a tool writes is itself the result.
func (f *format) inPlace() bool {
	return store.IsLocal(f.Dir) && !f.routed() && f.codec == nil && f.Format != formatSequence && f.Header == ""
}

// likeness is equal for outputs whose records can share a file.
func (f *format) likeness() Output {
	like := f.Output
	like.Name, like.RouteBy, like.IfExists = "", "", ""
	if like.Format != formatSequence {
		like.Format = ""
	}
	return like
}

var writeBuffers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, 256<<10) }}

// An encoder writes one stored file. It is a stack of writers, top first.
type encoder struct {
	io.Writer
	closers []io.Closer
	buffer  *bufio.Writer
}

func (e *encoder) push(w io.WriteCloser) {
	e.Writer, e.closers = w, append([]io.Closer{w}, e.closers...)
}

// Close ends the file's encoding, and leaves the file open.
func (e *encoder) Close() (err error) {
	for _, c := range e.closers {
		err = cmp.Or(err, c.Close())
	}
	err = cmp.Or(err, e.buffer.Flush())
	e.buffer.Reset(nil)
	writeBuffers.Put(e.buffer)
	return err
}

// newEncoder starts a file in w, with its header.
func (f *format) newEncoder(w io.Writer) (*encoder, error) {
	buffer := writeBuffers.Get().(*bufio.Writer)
	buffer.Reset(w)
	e := &encoder{Writer: buffer, buffer: buffer}
	switch {
	case f.Format == formatSequence:
		return e, f.pushSequence(e)
	case f.codec != nil:
		compressor, err := f.codec.NewWriter(buffer)
		if err != nil {
			return nil, err
		}
		e.push(compressor)
	}
	if f.Header == "" {
		return e, nil
	}
	_, err := e.Write(append([]byte(f.dialect.OwnHeader), f.dialect.End))
	return e, err
}

func (f *format) pushSequence(e *encoder) error {
	seq, err := seqfile.NewWriter(e.Writer, f.types, f.codec)
	if err != nil {
		return err
	}
	e.closers = append(e.closers, seq)
	keyEnd := []byte(f.KeyEnd)
	e.push(&route.Records{End: f.dialect.End, Emit: func(record []byte) error {
		if record = record[:len(record)-1]; len(keyEnd) == 0 {
			return seq.AppendLine(record)
		}
		key, value, _ := bytes.Cut(record, keyEnd)
		return seq.AppendFields(key, value)
	}})
	return nil
}

// encode writes a whole file to w, of the records that fill gives.
func (f *format) encode(w io.Writer, fill func(io.Writer) error) error {
	e, err := f.newEncoder(w)
	if err != nil {
		return err
	}
	err = fill(e)
	return cmp.Or(err, e.Close())
}

// unrouted returns the writer through which one writer's bytes reach an encoder.
func (f *format) unrouted(e io.Writer) io.WriteCloser {
	if f.Header == "" {
		return nopCloser{e}
	}
	return route.WithoutHeaders(f.dialect, e)
}

type nopCloser struct{ io.Writer }

func (nopCloser) Close() error { return nil }

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

// pour copies a local file's first size bytes to w, and closes w.
func pour(ctx context.Context, w io.WriteCloser, file *os.File, size int64) error {
	n, err := io.CopyBuffer(ctxio.Writer(ctx, w), io.NewSectionReader(file, 0, size), make([]byte, min(size+1, 256<<10)))
	if err != nil {
		return err
	}
	if n < size {
		return fmt.Errorf("%s was cut short", file.Name())
	}
	return w.Close()
}
