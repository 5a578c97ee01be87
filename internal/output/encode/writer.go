package encode

import (
	"cmp"
	"errors"
	"io"
	"os"
	"path"
	"strings"

	"mrfs/internal/format/dialect"
	"mrfs/internal/output/route"
)

// A Writer is one source of an output's records: a task's stdout, or a file that a tool wrote.
type Writer struct {
	route.Origin
	// File and Task fill {file} and {task}. File ends with Suffix.
	File, Task, Suffix string
}

// Rows is what the writers of one file or pack have proved to write. Under table it
// holds their header. Otherwise that has only a Dialect, and only if they are rows.
type Rows struct{ dialect.Agreement }

func (r *Rows) add(h dialect.Header, writer string) error {
	if h.Row == "" && r.Header == (dialect.Header{}) {
		r.Header, r.Writer = h, writer
	}
	return r.Add(h, writer)
}

func (o *Output) dialectOf(w Writer, rows *Rows) route.Dialect {
	d := o.Dialect
	d.Origin, d.Found = w.Origin, func(h dialect.Header) error { return rows.add(h, w.File) }
	return d
}

// Routing returns the writer through which one writer's records reach a pack.
func (o *Output) Routing(pack *route.Packer, w Writer, rows *Rows) io.WriteCloser {
	file, suffix := strings.TrimSuffix(w.File, w.Suffix), ""
	if o.template.EndsWithFile() || o.Suffix != "" && !strings.HasSuffix(o.Route, o.Suffix) {
		suffix = w.Suffix
	}
	ext := suffix + o.extAfter(strings.ReplaceAll(o.Route, "{file}", file)+suffix)
	return pack.Writer(o.dialectOf(w, rows), &o.keys, func(key string) string { return o.template.Path(key, file, w.Task, ext) })
}

// Unrouted returns the writer through which one writer's records reach an
// [Encoder]. Its Close leaves that open. Under table, the first of the file's
// writers gives it its header.
func (o *Output) Unrouted(e io.Writer, w Writer, rows *Rows) io.WriteCloser {
	d := o.dialectOf(w, rows)
	if d.Table {
		d.Found = func(h dialect.Header) error {
			isFirst := rows.Header.Row == ""
			if err := rows.add(h, w.File); err != nil || !isFirst {
				return err
			}
			return o.WriteHeader(e, h)
		}
		return route.WithoutHeaders(d, e)
	}
	// A command's records are taken for the input's kind of rows only under a header of that kind.
	known, input := w.Dialect, d.Rules.Input
	if input.Separator != "" && !input.OneLine && input.Width([]byte(d.OwnHeader)) > 1 {
		known = input
	}
	_ = rows.add(dialect.Header{Dialect: known}, w.File) // only headers can disagree
	if o.Header == "" {
		return nopCloser{e}
	}
	return route.WithoutHeaders(d, e)
}

type nopCloser struct{ io.Writer }

func (nopCloser) Close() error { return nil }

// WriteHeader starts a file with a table's header, unless out-header has taken its place.
func (o *Output) WriteHeader(e io.Writer, h dialect.Header) (err error) {
	if h.Row != "" && o.Header == "" {
		_, err = e.Write(h.Text(o.Dialect.End))
	}
	return err
}

// StoresRows reports whether its files can be read as the rows that were written.
func (o *Output) StoresRows() bool { return o.start == nil && o.Dialect.End == '\n' }

// suffixSample is how much of a file may be needed to find its header.
const suffixSample = 1 << 20

var errHeaderFound = errors.New("the header is found")

// SuffixFor returns what ends the name of a task's file that starts with these
// bytes, before any codec's extension. Under table it may need more of them, and
// is then not ok, unless they are whole.
func (o *Output) SuffixFor(name string, start []byte, whole bool) (suffix string, ok bool) {
	own := path.Ext(name)
	switch {
	case o.Suffix != "" || !o.Dialect.Table || o.start != nil:
		return o.Suffix, true
	case own == ".csv" || own == ".tsv":
		return own, true
	}
	cutter := dialect.Cutter{Rules: o.Dialect.Rules, End: o.Dialect.End, Header: func(h dialect.Header) error {
		if o.Header != "" {
			h.Dialect = o.Dialect.Rules.DialectOf([]byte(o.Header))
		}
		suffix = h.Dialect.Suffix()
		return errHeaderFound
	}}
	_, err := cutter.Write(start)
	whole = whole || len(start) >= suffixSample
	if err == nil && whole {
		_ = cutter.Close() // a fault in the rows is for their writer to report
	}
	return cmp.Or(suffix, o.Dialect.Rules.Input.Suffix()), suffix != "" || whole
}

// SuffixOfFile is SuffixFor for a local file that is written already.
func (o *Output) SuffixOfFile(name, local string) (string, error) {
	if suffix, ok := o.SuffixFor(name, nil, false); ok {
		return suffix, nil
	}
	file, err := os.Open(local)
	if err != nil {
		return "", err
	}
	defer file.Close()
	start, err := io.ReadAll(io.LimitReader(file, suffixSample))
	suffix, _ := o.SuffixFor(name, start, true)
	return suffix, err
}

// HeaderAtop is the header that the files have, given the one that was written.
func (o *Output) HeaderAtop(written dialect.Header) dialect.Header {
	if written.Row != "" && o.Header != "" {
		written.Above, written.Row = "", o.Header
	}
	return written
}
