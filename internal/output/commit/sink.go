package commit

import (
	"cmp"
	"context"
	"io"
	"os"
	"path"
	"strings"
	"sync"

	"mrfs/internal/base/ctxio"
	"mrfs/internal/base/warning"
	"mrfs/internal/output/encode"
	"mrfs/internal/output/route"
	"mrfs/internal/output/spool"
)

// A Sink turns the records of one or more writers, who take turns, into pieces.
type Sink interface {
	// Writer starts one writer's records. Its output o must be like the sink's.
	Writer(o *encode.Output, w encode.Writer) io.WriteCloser
	// End stages the pieces, or drops them and returns failure if that is set.
	End(ctx context.Context, failure error) ([]*Piece, error)
}

// NewSink returns the sink for a file of this name, or for all files if o is routed.
func (s *Stage) NewSink(o *encode.Output, file string) (_ Sink, err error) {
	if o.Routed() {
		return s.newPackSink(o)
	}
	sink := &fileSink{piece: Piece{Output: o.Name, Path: o.FileName(file), At: s.newLoc()}}
	if sink.out, err = s.newStream(sink.piece.At, s.dir.at(sink.piece.Path)); err != nil {
		return nil, err
	}
	if sink.encoder, err = o.NewEncoder(sink.out); err != nil {
		return nil, sink.out.end(context.Background(), err)
	}
	return sink, nil
}

// Deliver stages what a local file becomes, which a mount's writer has named rel.
func (s *Stage) Deliver(ctx context.Context, o *encode.Output, rel string, file *os.File, size int64) ([]*Piece, error) {
	stem := strings.TrimSuffix(rel, o.Suffix)
	writer := encode.Writer{File: stem + o.Suffix, Task: stem, Suffix: o.Suffix}
	writer.Warn = func(message string) {
		if o.Warn != nil {
			o.Warn(warning.Within(path.Join(o.Name, rel), "offset 0", "file", message))
		}
	}
	if !o.Routed() {
		var rows encode.Rows
		p, err := s.Put(o, o.MountedName(rel), func(w io.Writer) error {
			rows = encode.Rows{}
			return Pour(ctx, o.Unrouted(w, writer, &rows), file, size)
		})
		return describe([]*Piece{p}, rows), err
	}
	sink, err := s.newPackSink(o)
	if err != nil {
		return nil, err
	}
	return sink.End(ctx, Pour(ctx, sink.Writer(o, writer), file, size))
}

// A fileSink stages one file.
type fileSink struct {
	piece   Piece
	out     *stream
	encoder *encode.Encoder
	// owed is the record end that the last writer left out.
	owed []byte
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func (s *fileSink) Writer(o *encode.Output, w encode.Writer) io.WriteCloser {
	end, first := []byte{o.Dialect.End}, true
	return o.Unrouted(writerFunc(func(p []byte) (int, error) {
		if len(p) == 0 {
			return 0, nil
		}
		if first {
			if _, err := s.encoder.Write(s.owed); err != nil {
				return 0, err
			}
		}
		first, s.owed = false, nil
		if p[len(p)-1] != end[0] {
			s.owed = end
		}
		return s.encoder.Write(p)
	}), w, &s.piece.Rows)
}

func (s *fileSink) End(ctx context.Context, failure error) ([]*Piece, error) {
	err := s.out.end(ctx, cmp.Or(failure, s.encoder.Close()))
	s.piece.Size = s.out.size
	return []*Piece{&s.piece}, err
}

// A packSink routes records into a pack. If the commit is to join it with others
// it is staged as it is. If not, it is local, and is made into files at its end.
type packSink struct {
	stage  *Stage
	output *encode.Output
	packer *route.Packer
	staged *stream
	local  *os.File
	rows   encode.Rows
}

func (s *Stage) newPackSink(o *encode.Output) (sink *packSink, err error) {
	sink = &packSink{stage: s, output: o}
	var pack io.Writer
	if o.Joined() {
		sink.staged, err = s.newStream(s.newLoc(), "")
		pack = sink.staged
	} else {
		sink.local, err = spool.Scratch(s.tmp)
		pack = sink.local
	}
	if err != nil {
		return nil, err
	}
	sink.packer = route.NewPacker(pack)
	sink.packer.Check = func(rel string) error { return s.dir.foresee(rel, true) }
	return sink, nil
}

func (s *packSink) Writer(o *encode.Output, w encode.Writer) io.WriteCloser {
	return o.Routing(s.packer, w, &s.rows)
}

func (s *packSink) End(ctx context.Context, failure error) ([]*Piece, error) {
	defer s.packer.Abort()
	var runs []int64
	if failure == nil {
		runs, failure = s.packer.Finish()
	}
	if s.staged != nil {
		return []*Piece{{Output: s.output.Name, At: s.staged.at, Size: s.staged.size, Runs: runs, Rows: s.rows}}, s.staged.end(ctx, failure)
	}
	defer s.local.Close()
	if failure != nil {
		return nil, failure
	}
	return s.stage.unpack(ctx, s.output, s.rows, []route.Pack{route.Scratch(s.local, runs)})
}

// unpack stages a file for each path in the packs.
func (s *Stage) unpack(ctx context.Context, o *encode.Output, rows encode.Rows, packs []route.Pack) ([]*Piece, error) {
	var mu sync.Mutex
	var pieces []*Piece
	err := route.Unpack(packs, s.tmp, max(1, s.dir.st.traits.Changes), func(rel string, records route.Content) error {
		p, err := s.Put(o, rel, func(w io.Writer) error {
			if err := o.WriteHeader(w, rows.Header); err != nil {
				return err
			}
			return records.CopyTo(ctxio.Writer(ctx, w))
		})
		mu.Lock()
		defer mu.Unlock()
		pieces = append(pieces, p)
		return err
	})
	if err != nil {
		// What cannot be discarded now goes with the job's work.
		_ = inParallel(s.dir.st.traits, pieces, func(_ int, p *Piece) error { return s.dir.work.pub.discard(p.At) })
		return nil, err
	}
	return describe(pieces, rows), nil
}

// join returns the directory's files among pieces, with its packs made into files on the stage.
func (d *Dir) join(ctx context.Context, s *Stage, pieces []*Piece) (files []*Piece, err error) {
	likeness := map[string]string{}
	for _, o := range d.outputs {
		likeness[o.Name] = o.Likeness()
	}
	packs := map[string][]route.Pack{}
	for _, p := range pieces {
		switch like, ours := likeness[p.Output]; {
		case ours && p.isPack():
			open := func() (route.Source, error) { return d.st.Open(p.At) }
			packs[like] = append(packs[like], route.Pack{Open: open, Runs: p.Runs})
		case ours:
			files = append(files, p)
		}
	}
	for _, o := range d.outputs {
		rows, err := d.agree(o, pieces)
		if err != nil {
			return nil, err
		}
		joined, err := s.unpack(ctx, o, rows, packs[likeness[o.Name]])
		if err != nil {
			return nil, o.Wrap(err)
		}
		delete(packs, likeness[o.Name])
		files = append(files, joined...)
	}
	return files, nil
}
