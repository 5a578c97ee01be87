package outputs

import (
	"context"
	"fmt"
	"io"

	"mrfs/internal/output/commit"
	"mrfs/internal/output/encode"
	"mrfs/internal/output/result"
	"mrfs/internal/output/route"
	"mrfs/internal/output/spool"
	"mrfs/internal/output/tree"
	"mrfs/store"
)

// An Attempt is one try at a task. It ends in Commit or Abort. Its methods must
// not be called at the same time as each other or as its writers' methods.
type Attempt struct {
	// Origin may be set before the first write. It describes what goes to Create's writers.
	Origin Origin

	tasks     Tasks
	st        store.Store
	task, tmp string
	stored    *commit.Attempt

	outDir  *spool.Dir
	inPlace map[string]string // by output: the directory in its stage that outDir links to
	sinks   map[sinkKey]commit.Sink
	order   []sinkKey
	writers []*fileWriter
	ended   bool
}

// An Origin is what is known of where an attempt's records come from, which tells
// a header among them from a row that looks like one.
type Origin = route.Origin

// Writers with one sinkKey are joined.
type sinkKey struct{ dir, likeness, file string }

// Begin starts an attempt at a task, whose name, such as m-00003, goes into its
// files' names. Tmp is this machine's directory for spools.
func (t Tasks) Begin(st store.Store, tmp, task string) (*Attempt, error) {
	if len(t.spec.Outputs) == 0 || !validName.MatchString(task) {
		return nil, fmt.Errorf("no task %q in this job", task)
	}
	stored, err := t.home(st).Begin(task, tmp, t.outputs, t.earlier)
	if err != nil {
		return nil, t.outputs[0].Wrap(err)
	}
	return &Attempt{tasks: t, st: st, task: task, tmp: tmp, stored: stored, inPlace: map[string]string{}, sinks: map[sinkKey]commit.Sink{}}, nil
}

// Forget frees the space of a committed task that is no longer needed, and that
// wrote only private files. It is then as if the task had never run.
func (t Tasks) Forget(st store.Store, task string) error { return t.home(st).Forget(task) }

// unique adds the job's id to a name if earlier jobs' files stay.
func (a *Attempt) unique(o *encode.Output, name string) string {
	if o.IfExists == commit.Append {
		return name + "-" + a.tasks.spec.JobID
	}
	return name
}

func keyFor(o *encode.Output, file string) sinkKey {
	if o.Routed() {
		file = ""
	}
	return sinkKey{o.Dir, o.Likeness(), file}
}

func (a *Attempt) writer(o *encode.Output, w encode.Writer) (io.WriteCloser, error) {
	key := keyFor(o, w.File)
	if a.sinks[key] == nil {
		stage, err := a.stored.Stage(o.Dir)
		if err != nil {
			return nil, err
		}
		s, err := stage.NewSink(o, w.File)
		if err != nil {
			return nil, err
		}
		a.sinks[key], a.order = s, append(a.order, key)
	}
	w.Task = a.unique(o, a.task)
	return a.sinks[key].Writer(o, w), nil
}

// Create returns a writer for a file of an output, such as part-m-00003. Its bytes
// are encoded and routed as they come, and Commit ends it. The file is left out
// if nothing is written, unless evenIfEmpty is set. With append, its name gains
// the job's id. Then comes the output's suffix or, under table, that of its rows.
func (a *Attempt) Create(output, file string, evenIfEmpty bool) (io.Writer, error) {
	o := a.tasks.output(output)
	if o == nil || !result.IsRelative(file) {
		return nil, fmt.Errorf("cannot write %q in an output named %q", file, output)
	}
	w := &fileWriter{attempt: a, output: o, file: a.unique(o, file)}
	a.writers = append(a.writers, w)
	if evenIfEmpty {
		w.open(true)
	}
	return w, w.err
}

type fileWriter struct {
	attempt *Attempt
	output  *encode.Output
	file    string
	// start is what is written while the file's name is not yet known.
	start []byte
	w     io.WriteCloser
	err   error
}

// open does nothing if the name depends on bytes that are yet to come.
func (w *fileWriter) open(whole bool) {
	suffix, ok := w.output.SuffixFor("", w.start, whole)
	if !ok {
		return
	}
	w.file += suffix
	w.w, w.err = w.attempt.writer(w.output, encode.Writer{Origin: w.attempt.Origin, File: w.file, Suffix: suffix})
	if w.err == nil {
		_, w.err = w.w.Write(w.start)
	}
	w.start, w.err = nil, wrapFile(w.output, w.file, w.err)
}

func (w *fileWriter) Write(p []byte) (int, error) {
	switch {
	case w.attempt.ended:
		return 0, tree.ErrEnded
	case w.err != nil || len(p) == 0:
		return 0, w.err
	case w.w == nil:
		held := min(len(p), 64<<10)
		w.start = append(w.start, p[:held]...)
		w.open(false)
		n, err := w.Write(p[held:])
		return held + n, err
	}
	n, err := w.w.Write(p)
	w.err = wrapFile(w.output, w.file, err)
	return n, w.err
}

func (w *fileWriter) close() error {
	if len(w.start) > 0 {
		w.open(true)
	}
	if w.w == nil || w.err != nil {
		return w.err
	}
	return wrapFile(w.output, w.file, w.w.Close())
}

func wrapFile(o *encode.Output, file string, err error) error {
	if err == nil {
		return nil
	}
	return o.Wrap(fmt.Errorf("%s: %w", file, err))
}

// CreatePrivate returns a writer for a file that is committed with the attempt but
// is no part of the result; see [Tasks.PrivateFile]. Commit ends it.
func (a *Attempt) CreatePrivate(name string) (io.Writer, error) {
	if !validName.MatchString(name) {
		return nil, fmt.Errorf("%q is no name for a private file", name)
	}
	return a.stored.CreatePrivate(name)
}

func (a *Attempt) endSink(ctx context.Context, key sinkKey, failure error) ([]*commit.Piece, error) {
	s := a.sinks[key]
	if s == nil {
		return nil, nil
	}
	delete(a.sinks, key)
	pieces, err := s.End(ctx, failure)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", store.Join(key.dir, key.file), err)
	}
	return pieces, nil
}

// Commit makes all that the attempt wrote, and result, the task's: together and
// durably, or not at all. If another attempt at the task committed first, this one
// is dropped and won is false. It gives up if ctx ends while files are staged.
func (a *Attempt) Commit(ctx context.Context, result []byte) (won bool, err error) {
	if a.ended {
		return false, tree.ErrEnded
	}
	pieces, err := a.stageAll(ctx)
	if err != nil {
		a.Abort()
		return false, err
	}
	defer a.end()
	return a.stored.Commit(ctx, pieces, result)
}

func (a *Attempt) stageAll(ctx context.Context) ([]*commit.Piece, error) {
	for _, w := range a.writers {
		if err := w.close(); err != nil {
			return nil, err
		}
	}
	pieces, err := a.stageSideFiles(ctx)
	if err != nil {
		return nil, err
	}
	for _, key := range a.order {
		staged, err := a.endSink(ctx, key, nil)
		if err != nil {
			return nil, err
		}
		pieces = append(pieces, staged...)
	}
	return pieces, nil
}

// Abort removes what the attempt wrote. It does nothing after Commit.
func (a *Attempt) Abort() {
	if !a.ended {
		a.end()
		a.stored.Abort()
	}
}

// end ignores errors: whatever it leaves goes with the job's work, or is swept from tmp.
func (a *Attempt) end() {
	a.ended = true
	for _, key := range a.order {
		_, _ = a.endSink(context.Background(), key, commit.ErrAborted)
	}
	if a.outDir != nil {
		_ = a.outDir.Remove()
	}
}
