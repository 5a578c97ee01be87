package commit

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"runtime"
	"strconv"
	"sync/atomic"

	"mrfs/internal/base/ctxio"
	"mrfs/internal/output/encode"
	"mrfs/internal/output/spool"
	"mrfs/store"
)

// A Piece is a finished file in the store: one of the result's, or a pack of
// routed records that the commit will join with others. Tasks' records store it.
type Piece struct {
	Output string
	// Path is its place below the output's directory, and is empty for a pack.
	Path string
	// At is where it is now, and is empty once it has been withdrawn.
	At     string
	Size   int64
	Routed bool
	Runs   []int64
	// Upload is set once an uploader has stamped it.
	Upload *store.Upload
	// Rows is what its writers proved to write.
	Rows encode.Rows
}

func (p *Piece) isPack() bool { return p.Path == "" }

// A Stage is a directory of a job's work that holds pieces by number. There are
// two ways to make one: put, if its bytes can be had again, and else a stream.
type Stage struct {
	dir      *Dir
	loc, tmp string
	last     atomic.Int64
	// respelled has the paths that files will have in the end, where those differ and are known.
	respelled map[string]string
}

// newStage returns a stage that is empty.
func (d *Dir) newStage(name, tmp string) (*Stage, error) {
	s := &Stage{dir: d, loc: d.work.at(name), tmp: tmp}
	return s, steps(func() error { return d.work.pub.discard(s.loc) }, func() error { return d.st.mkdir(s.loc) })
}

func (s *Stage) newLoc() string { return s.loc + "/" + strconv.FormatInt(s.last.Add(1), 10) }

// InPlace reports whether a tool can write an output's staged files itself.
func InPlace(traits store.Traits, o *encode.Output) bool { return traits.OSPaths && o.Verbatim() }

// LocalDir makes a directory for files that are written in place.
func (s *Stage) LocalDir(name string) (string, error) {
	loc := store.Join(s.loc, name)
	return loc, s.dir.st.mkdir(loc)
}

// encoders bounds the files that are being encoded for an uploader. It has many
// under way, to hide round trips, and an encoder may take much memory.
var encoders = make(chan struct{}, max(4, runtime.GOMAXPROCS(0)))

// Put stages the file that will be at rel, of the records that fill gives. fill may be called again.
func (s *Stage) Put(o *encode.Output, rel string, fill func(io.Writer) error) (p *Piece, err error) {
	p = &Piece{Output: o.Name, Path: rel, At: s.newLoc(), Routed: o.Routed()}
	p.Size, err = s.put(p.At, s.dir.at(cmp.Or(s.respelled[rel], rel)), func(w io.Writer) error {
		if !s.dir.Renames() {
			encoders <- struct{}{}
			defer func() { <-encoders }()
		}
		e, err := o.NewEncoder(w)
		if err == nil {
			err = fill(e)
		}
		return cmp.Or(err, e.Close())
	})
	return p, err
}

// create starts a file that is to become dest, or an ordinary one if that is empty.
func (s *Stage) create(at, dest string) (store.Writer, error) {
	if dest == "" {
		return s.dir.st.Create(at)
	}
	return s.dir.work.pub.create(at, dest)
}

func (s *Stage) put(at, dest string, fill func(io.Writer) error) (size int64, err error) {
	return s.dir.st.put(func() (store.Writer, error) { return s.create(at, dest) }, func() error { return s.dir.work.pub.discard(at) }, fill)
}

// A stream is a staged file whose bytes come only once. For a remote store that
// leaves it to us to try again, they are kept in a scratch file.
type stream struct {
	countingWriter
	stage    *Stage
	at, dest string
	direct   store.Writer
	scratch  *os.File
}

func (s *Stage) newStream(at, dest string) (out *stream, err error) {
	out = &stream{stage: s, at: at, dest: dest}
	if traits := s.dir.st.traits; traits.OSPaths || traits.Tries == 1 {
		out.direct, err = s.create(at, dest)
		out.w = out.direct
		if dest != "" {
			out.w = writingBehind(out.direct, s.dir.st.Store, at)
		}
	} else {
		out.scratch, err = spool.Scratch(s.tmp)
		out.w = out.scratch
	}
	return out, err
}

// end finishes the file, or removes it and returns failure if that is set.
func (s *stream) end(ctx context.Context, failure error) error {
	failure = cmp.Or(failure, s.err)
	switch {
	case s.direct == nil:
		defer s.scratch.Close()
		if failure == nil {
			_, failure = s.stage.put(s.at, s.dest, func(w io.Writer) error { return copyFile(ctx, w, s.scratch, s.size) })
		}
	case failure == nil:
		return s.direct.Finish()
	default:
		s.direct.Abort()
	}
	return failure
}

func copyFile(ctx context.Context, w io.Writer, file *os.File, size int64) error {
	n, err := io.CopyBuffer(ctxio.Writer(ctx, w), io.NewSectionReader(file, 0, size), make([]byte, min(size+1, 256<<10)))
	if err == nil && n < size {
		return fmt.Errorf("%s was cut short", file.Name())
	}
	return err
}

// Pour copies a local file's first size bytes to w, and closes w.
func Pour(ctx context.Context, w io.WriteCloser, file *os.File, size int64) error {
	if err := copyFile(ctx, w, file, size); err != nil {
		return err
	}
	return w.Close()
}
