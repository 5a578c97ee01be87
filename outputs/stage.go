package outputs

import (
	"cmp"
	"context"
	"io"
	"os"
	"strconv"
	"sync"
	"sync/atomic"

	"mrfs/internal/ctxio"
	"mrfs/internal/output/encode"
	"mrfs/internal/output/route"
	"mrfs/internal/output/spool"
	"mrfs/store"
)

// A piece is a finished file in the store: one of the result's, or a pack of
// routed records that the commit will join with others.
type piece struct {
	Output string
	// Path is its place below DIR, and is empty for a pack.
	Path string
	// At is where it is now.
	At     string
	Size   int64
	Routed bool
	Runs   []int64
}

func (p *piece) isPack() bool { return p.Path == "" }

// A stage is a directory under _temporary that holds pieces by number.
type stage struct {
	st   storage
	dir  string
	tmp  string
	last atomic.Int64
}

func (s *stage) newLoc() string { return s.dir + "/" + strconv.FormatInt(s.last.Add(1), 10) }

// put stages one encoded file.
func (s *stage) put(f *format, path string, fill func(io.Writer) error) (*piece, error) {
	p := &piece{Output: f.Name, Path: path, At: s.newLoc(), Routed: f.Routed()}
	var err error
	p.Size, err = s.st.put(p.At, func(w io.Writer) error { return encodeFile(f, w, fill) })
	return p, err
}

// unpack stages a file for each path in the packs.
func (s *stage) unpack(ctx context.Context, f *format, packs []route.Pack) ([]*piece, error) {
	var mu sync.Mutex
	var pieces []*piece
	err := route.Unpack(packs, s.tmp, storeCalls, func(path string, records route.Content) error {
		p, err := s.put(f, path, func(w io.Writer) error { return records.CopyTo(ctxio.Writer(ctx, w)) })
		mu.Lock()
		defer mu.Unlock()
		pieces = append(pieces, p)
		return err
	})
	if err != nil {
		_ = inParallel(pieces, func(_ int, p *piece) error { return s.st.remove(p.At) }) // or they go with _temporary
		return nil, err
	}
	return pieces, nil
}

// A stream is a stored file whose bytes come only once. For a remote store they
// are kept in a scratch file, so that the upload can be tried again.
type stream struct {
	countingWriter
	st      storage
	loc     string
	direct  store.Writer
	scratch *os.File
}

func newStream(st storage, loc, tmp string) (s *stream, err error) {
	s = &stream{st: st, loc: loc}
	if store.IsLocal(loc) {
		s.direct, err = st.Create(loc)
		s.w = s.direct
	} else {
		s.scratch, err = spool.Scratch(tmp)
		s.w = s.scratch
	}
	return s, err
}

// end finishes the file, or removes it and returns failure if that is set.
func (s *stream) end(ctx context.Context, failure error) error {
	failure = cmp.Or(failure, s.err)
	if s.direct != nil {
		if failure != nil {
			s.direct.Abort()
			return failure
		}
		return s.direct.Finish()
	}
	defer s.scratch.Close()
	if failure != nil {
		return failure
	}
	_, err := s.st.put(s.loc, func(w io.Writer) error { return pour(ctx, nopCloser{w}, s.scratch, s.size) })
	return err
}

// A sink turns the records of one or more writers into pieces.
type sink interface {
	// writer starts the records of one writer, in the output f.
	writer(f *format, file, task string) io.WriteCloser
	// end stages the pieces, or drops them and returns failure if that is set.
	end(ctx context.Context, failure error) ([]*piece, error)
}

// newSink returns the sink for a file of this name, or for all files if f routes.
func (s *stage) newSink(f *format, file string) (sink, error) {
	if f.Routed() && !f.Joined() {
		scratch, err := spool.Scratch(s.tmp)
		return &routingSink{packWriter{route.NewPacker(scratch)}, s, f, scratch}, err
	}
	out, err := newStream(s.st, s.newLoc(), s.tmp)
	if err != nil {
		return nil, err
	}
	if f.Joined() {
		return &joiningSink{packWriter{route.NewPacker(out)}, f, out}, nil
	}
	e, err := f.NewEncoder(out)
	if err != nil {
		return nil, out.end(context.Background(), err)
	}
	return &fileSink{piece: piece{Output: f.Name, Path: file + f.Ext, At: out.loc}, out: out, encoder: e}, nil
}

type fileSink struct {
	piece   piece
	out     *stream
	encoder *encode.Encoder
	// owed is the record end that the last writer left out.
	owed []byte
}

func (s *fileSink) writer(f *format, _, _ string) io.WriteCloser {
	end, first := []byte{f.Dialect.End}, true
	return f.Unrouted(writerFunc(func(p []byte) (int, error) {
		if len(p) == 0 {
			return 0, nil
		}
		if first {
			if _, err := s.encoder.Write(s.owed); err != nil {
				return 0, err
			}
		}
		if first, s.owed = false, nil; p[len(p)-1] != end[0] {
			s.owed = end
		}
		return s.encoder.Write(p)
	}))
}

func (s *fileSink) end(ctx context.Context, failure error) ([]*piece, error) {
	err := s.out.end(ctx, cmp.Or(failure, s.encoder.Close()))
	s.piece.Size = s.out.size
	return []*piece{&s.piece}, err
}

type packWriter struct{ *route.Packer }

func (p packWriter) writer(f *format, file, task string) io.WriteCloser {
	return f.Routing(p.Packer, file, task)
}

// A routingSink stages a file for each key.
type routingSink struct {
	packWriter
	stage   *stage
	format  *format
	scratch *os.File
}

func (s *routingSink) end(ctx context.Context, failure error) ([]*piece, error) {
	defer s.scratch.Close()
	if failure != nil {
		return nil, failure
	}
	runs, err := s.Finish()
	if err != nil {
		return nil, err
	}
	return s.stage.unpack(ctx, s.format, []route.Pack{route.Scratch(s.scratch, runs)})
}

// A joiningSink stages one pack.
type joiningSink struct {
	packWriter
	format *format
	out    *stream
}

func (s *joiningSink) end(ctx context.Context, failure error) ([]*piece, error) {
	var runs []int64
	if failure == nil {
		runs, failure = s.Finish()
	}
	return []*piece{{Output: s.format.Name, At: s.out.loc, Size: s.out.size, Runs: runs}}, s.out.end(ctx, failure)
}
