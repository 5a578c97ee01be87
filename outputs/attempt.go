package outputs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"mrfs/internal/output/result"
	"mrfs/internal/output/spool"
	"mrfs/store"
)

var errAborted = errors.New("the attempt was aborted")

// An Attempt is one try at a task. It ends in Commit or Abort. Its methods must
// not be called at the same time as each other or as its writers' methods.
type Attempt struct {
	tasks Tasks
	st    storage
	tmp   string
	task  string
	id    string

	formats []*format
	stages  map[string]*stage // by DIR, made when first needed
	outDir  *spool.Dir

	sinks    map[sinkKey]sink
	order    []sinkKey
	writers  []*fileWriter
	privates []*stream
	ended    bool
}

// Writers with one sinkKey are joined.
type sinkKey struct {
	dir, like string
	file      string
}

// Begin starts an attempt at a task, whose name, such as m-00003, goes into its
// files' names. Tmp is this machine's directory for spools.
func (t Tasks) Begin(st store.Store, tmp, task string) (*Attempt, error) {
	if len(t.spec.Outputs) == 0 || !validName.MatchString(task) {
		return nil, fmt.Errorf("no task %q in this job", task)
	}
	a := &Attempt{
		tasks: t, st: storage{st}, tmp: tmp, task: task, id: task + "-" + randomName(),
		formats: t.formats, stages: map[string]*stage{}, sinks: map[sinkKey]sink{},
	}
	if _, err := a.stage(a.formats[0]); err != nil {
		return nil, err
	}
	if err := a.st.mkdir(a.resultDir()); err != nil {
		a.Abort()
		return nil, err
	}
	return a, nil
}

func (a *Attempt) stage(f *format) (*stage, error) {
	if s := a.stages[f.Dir]; s != nil {
		return s, nil
	}
	work := workDir(f.Dir, a.tasks.spec.JobID)
	if _, err := a.st.Stat(work); err != nil {
		return nil, f.Wrap(fmt.Errorf("the job has ended, or this machine does not see its directory: %w", err))
	}
	s := &stage{st: a.st, dir: store.Join(work, "attempts", a.id), tmp: a.tmp}
	if err := a.st.mkdir(s.dir); err != nil {
		return nil, f.Wrap(err)
	}
	a.stages[f.Dir] = s
	return s, nil
}

// resultDir is the directory whose rename commits the attempt.
func (a *Attempt) resultDir() string { return store.Join(a.stages[a.formats[0].Dir].dir, "result") }

func (a *Attempt) format(name string) *format {
	if i := slices.IndexFunc(a.formats, func(f *format) bool { return f.Name == name }); i >= 0 {
		return a.formats[i]
	}
	return nil
}

// unique adds the job's id to a name if earlier jobs' files stay.
func (a *Attempt) unique(f *format, name string) string {
	if f.IfExists == ifExistsAppend {
		return name + "-" + a.tasks.spec.JobID
	}
	return name
}

func keyFor(f *format, file string) sinkKey {
	if f.Routed() {
		file = ""
	}
	return sinkKey{f.Dir, f.Likeness(), file}
}

func (a *Attempt) writer(f *format, file string) (io.WriteCloser, error) {
	key := keyFor(f, file)
	if a.sinks[key] == nil {
		stage, err := a.stage(f)
		if err != nil {
			return nil, err
		}
		s, err := stage.newSink(f, file)
		if err != nil {
			return nil, err
		}
		a.sinks[key], a.order = s, append(a.order, key)
	}
	return a.sinks[key].writer(f, file, a.unique(f, a.task)), nil
}

// Create returns a writer for a file of an output, such as part-m-00003. Its bytes
// are encoded and routed as they come, and Commit ends it. The file is left out
// if nothing is written, unless evenIfEmpty is set. With append, its name gains
// the job's id.
func (a *Attempt) Create(output, file string, evenIfEmpty bool) (io.Writer, error) {
	f := a.format(output)
	if f == nil || !result.IsRelative(file) {
		return nil, fmt.Errorf("cannot write %q in an output named %q", file, output)
	}
	w := &fileWriter{attempt: a, format: f, file: a.unique(f, file)}
	a.writers = append(a.writers, w)
	if evenIfEmpty {
		w.open()
	}
	return w, w.err
}

type fileWriter struct {
	attempt *Attempt
	format  *format
	file    string
	w       io.WriteCloser
	err     error
}

func (w *fileWriter) open() {
	w.w, w.err = w.attempt.writer(w.format, w.file)
	w.err = wrapFile(w.format, w.file, w.err)
}

func (w *fileWriter) Write(p []byte) (int, error) {
	if w.attempt.ended {
		return 0, errEnded
	}
	if w.w == nil && w.err == nil && len(p) > 0 {
		w.open()
	}
	if w.w == nil || w.err != nil {
		return 0, w.err
	}
	n, err := w.w.Write(p)
	w.err = wrapFile(w.format, w.file, err)
	return n, w.err
}

func (w *fileWriter) close() error {
	if w.w == nil || w.err != nil {
		return w.err
	}
	return wrapFile(w.format, w.file, w.w.Close())
}

func wrapFile(f *format, file string, err error) error {
	if err == nil {
		return nil
	}
	return f.Wrap(fmt.Errorf("%s: %w", file, err))
}

// CreatePrivate returns a writer for a file that is committed with the attempt but
// is no part of the result; see [Tasks.PrivateFile]. Commit ends it.
func (a *Attempt) CreatePrivate(name string) (io.Writer, error) {
	if !validName.MatchString(name) {
		return nil, fmt.Errorf("%q is no name for a private file", name)
	}
	s, err := newStream(a.st, store.Join(a.resultDir(), "private-"+name), a.tmp)
	if err != nil {
		return nil, err
	}
	a.privates = append(a.privates, s)
	return s, nil
}

func (a *Attempt) endSink(ctx context.Context, key sinkKey, failure error) ([]*piece, error) {
	s := a.sinks[key]
	if s == nil {
		return nil, nil
	}
	delete(a.sinks, key)
	pieces, err := s.end(ctx, failure)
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
		return false, errEnded
	}
	if err := a.prepare(ctx, result); err != nil {
		a.Abort()
		return false, err
	}
	// A directory is renamed only to a free name, so one attempt wins.
	err = retry(a.resultDir(), func() error {
		renameErr := a.st.Rename(a.resultDir(), a.tasks.committedDir(a.task))
		if won = renameErr == nil; won {
			return nil
		}
		winner, err := a.tasks.record(a.st, a.task)
		if won = err == nil && winner.Attempt == a.id; err != nil {
			return renameErr
		}
		return nil
	})
	// After an error the rename may yet have happened, so the files must stay.
	a.end(!won && (err == nil || missing(err)))
	return won, err
}

func (a *Attempt) prepare(ctx context.Context, result []byte) error {
	for _, w := range a.writers {
		if err := w.close(); err != nil {
			return err
		}
	}
	pieces, err := a.stageSideFiles(ctx)
	if err != nil {
		return err
	}
	for _, key := range a.order {
		staged, err := a.endSink(ctx, key, nil)
		if err != nil {
			return err
		}
		pieces = append(pieces, staged...)
	}
	home, recordLoc := a.formats[0].Dir, store.Join(a.resultDir(), recordName)
	durable := map[string][]string{home: {recordLoc, a.resultDir()}} // by DIR, as stores differ
	for _, p := range pieces {
		dir := a.format(p.Output).Dir
		durable[dir] = append(durable[dir], p.At)
	}
	for len(a.privates) > 0 {
		private := a.privates[0]
		a.privates = a.privates[1:]
		if err := private.end(ctx, nil); err != nil {
			return err
		}
		durable[home] = append(durable[home], private.loc)
	}
	data, err := tasksFormat.Encode(record{a.task, a.id, pieces, result})
	if err == nil {
		err = a.st.putBytes(recordLoc, data)
	}
	for _, locs := range durable {
		if err == nil {
			err = a.st.Sync(locs...)
		}
	}
	return err
}

// Abort removes what the attempt wrote. It does nothing after Commit.
func (a *Attempt) Abort() {
	if !a.ended {
		a.end(true)
	}
}

// end ignores errors: whatever it leaves goes with the job's _temporary.
func (a *Attempt) end(discard bool) {
	a.ended = true
	for _, key := range a.order {
		_, _ = a.endSink(context.Background(), key, errAborted)
	}
	for _, private := range a.privates {
		_ = private.end(context.Background(), errAborted)
	}
	if a.outDir != nil {
		_ = a.outDir.Remove()
	}
	if discard {
		for _, s := range a.stages {
			_ = a.st.removeAll(s.dir)
		}
	}
}
