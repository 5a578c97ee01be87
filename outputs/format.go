package outputs

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"

	"mrfs/internal/ctxio"
	"mrfs/internal/output/encode"
	"mrfs/store"
)

type format = encode.Output

func newFormats(st store.Store, outputs []Output, l encode.Layout) (formats []*format, err error) {
	for i, o := range outputs {
		if slices.ContainsFunc(outputs[:i], func(other Output) bool { return other.Name == o.Name }) {
			return nil, fmt.Errorf("two outputs are named %s", o.Name)
		}
		if err := o.Validate(); err != nil {
			return nil, err
		}
		f, err := encode.New(encode.Options(o), l, store.TraitsOf(st, o.Dir).Reserved)
		if err != nil {
			return nil, encode.Options(o).Wrap(err)
		}
		formats = append(formats, f)
	}
	return formats, nil
}

// inPlace reports whether the file that a tool writes is itself the result.
func inPlace(f *format) bool { return store.IsLocal(f.Dir) && f.Verbatim() }

// encodeFile writes a whole file to w, of the records that fill gives.
func encodeFile(f *format, w io.Writer, fill func(io.Writer) error) error {
	e, err := f.NewEncoder(w)
	if err != nil {
		return err
	}
	err = fill(e)
	return cmp.Or(err, e.Close())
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
