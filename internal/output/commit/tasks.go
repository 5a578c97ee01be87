package commit

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"mrfs/internal/base/versioned"
	"mrfs/internal/output/encode"
	"mrfs/store"
)

// Stored is the version of a job's state and of its tasks' records.
const Stored = versioned.Format(1)

// ErrAborted is the failure that ends the files of an attempt which is given up.
var ErrAborted = errors.New("the attempt was aborted")

// RandomName tells one job or attempt from another.
func RandomName() string { return strings.ToLower(rand.Text()[:8]) }

// A Record is what one attempt committed.
type Record struct {
	Task    string
	Attempt string
	Pieces  []*Piece
	Result  []byte
}

func (w Work) read(loc string, v any) error {
	data, err := store.ReadFile(w.st, loc)
	if err != nil {
		return err
	}
	if err := Stored.Decode(data, v); err != nil {
		return fmt.Errorf("%s: %w; run the job again without --resume", loc, err)
	}
	return nil
}

// AllowTasks must come before the first attempt.
func (w Work) AllowTasks() error { return w.st.mkdir(w.at(tasksName)) }

// PrivateFile is where a committed task's private file is.
func (w Work) PrivateFile(task, name string) string { return w.at(tasksName, task, privatePrefix+name) }

// Record fails with [fs.ErrNotExist] if the task has not committed.
func (w Work) Record(task string) (r Record, err error) {
	err = w.read(w.at(tasksName, task, recordName), &r)
	return r, err
}

// Committed returns the names of the committed tasks, in task order.
func (w Work) Committed() ([]string, error) {
	entries, err := w.pub.claimed(w.at(tasksName))
	names := make([]string, len(entries))
	for i, e := range entries {
		names[i] = path.Base(e.Path)
	}
	// m-99999 comes before m-100000, and that before r-00000.
	slices.SortFunc(names, func(a, b string) int { return cmp.Or(cmp.Compare(a[0], b[0]), len(a)-len(b), cmp.Compare(a, b)) })
	return names, err
}

// TaskPieces returns what the committed tasks staged, in task order. It fails if
// there are not as many as expected, since a listing alone cannot show that one is gone.
func (w Work) TaskPieces(expected int) ([]*Piece, error) {
	tasks, err := w.Committed()
	if err != nil {
		return nil, err
	}
	if len(tasks) < expected {
		return nil, fmt.Errorf("not committed: %s holds the results of only %d of the %d tasks, so something has removed the others", w.at(tasksName), len(tasks), expected)
	}
	pieces := make([][]*Piece, len(tasks))
	err = inParallel(w.st.traits, tasks, func(i int, task string) error {
		r, err := w.Record(task)
		pieces[i] = r.Pieces
		return err
	})
	return slices.Concat(pieces...), err
}

// DropDamagedTasks forgets the tasks whose files are gone, as when another job
// has since used one of the other directories.
func (w Work) DropDamagedTasks(dirs []*Dir) error {
	publishers := map[string]publisher{} // by output
	for _, d := range dirs {
		for _, o := range d.outputs {
			publishers[o.Name] = w.in(d.loc).pub
		}
	}
	tasks, err := w.Committed()
	if err != nil {
		return err
	}
	return inParallel(w.st.traits, tasks, func(_ int, task string) error {
		r, err := w.Record(task)
		whole := err == nil // a job that died while it dropped the task may have left no record
		for i := 0; whole && i < len(r.Pieces); i++ {
			pub, known := publishers[r.Pieces[i].Output]
			if !known {
				return fmt.Errorf("the record of task %s is damaged; run the job again without --resume", task)
			}
			whole, err = pub.holds(r.Pieces[i])
		}
		if whole || unlessMissing(err) != nil {
			return err
		}
		return w.pub.discard(w.at(tasksName, task))
	})
}

// An Attempt is the stored side of one try at a task. It ends in Commit or Abort.
type Attempt struct {
	home          Work
	outputs       []*encode.Output
	earlier       *Listings
	task, id, tmp string
	stages        map[string]*Stage // by directory
	privates      []*stream
}

// Begin starts an attempt. w is the work in the job's first directory, outputs
// are all the job's, and earlier is shared by the attempts of one process.
func (w Work) Begin(task, tmp string, outputs []*encode.Output, earlier *Listings) (*Attempt, error) {
	a := &Attempt{home: w, outputs: outputs, earlier: earlier, task: task, id: task + "-" + RandomName(), tmp: tmp, stages: map[string]*Stage{}}
	_, err := a.Stage(w.dir)
	if err == nil {
		err = w.st.mkdir(a.claimDir())
	}
	if err != nil {
		a.Abort()
	}
	return a, err
}

// claimDir holds what becomes the task's directory if this attempt wins.
func (a *Attempt) claimDir() string { return a.home.at(attemptsName, a.id, "result") }

// Stage returns the attempt's stage in one of the job's directories.
func (a *Attempt) Stage(dir string) (*Stage, error) {
	if s := a.stages[dir]; s != nil {
		return s, nil
	}
	work := a.home.in(dir)
	if err := work.pub.begun(work); err != nil {
		return nil, fmt.Errorf("the job has ended, or this machine does not see its directory: %w", err)
	}
	// The attempt does not hold the directory, but knows enough of it to check names.
	d := &Dir{st: work.st, loc: dir, work: work, earlier: a.earlier}
	for _, o := range a.outputs {
		if o.Dir == dir {
			d.ifExists, d.outputs = o.IfExists, append(d.outputs, o)
		}
	}
	if err := d.noteNested(a.outputs); err != nil {
		return nil, err
	}
	s := &Stage{dir: d, loc: work.at(attemptsName, a.id), tmp: a.tmp}
	a.stages[dir] = s
	return s, work.st.mkdir(s.loc)
}

// CreatePrivate starts a file that is committed with the attempt, but is no part of the result.
func (a *Attempt) CreatePrivate(name string) (io.Writer, error) {
	s, err := a.stages[a.home.dir].newStream(store.Join(a.claimDir(), privatePrefix+name), a.home.PrivateFile(a.task, name))
	if err != nil {
		return nil, err
	}
	a.privates = append(a.privates, s)
	return s, nil
}

// Commit makes the pieces, the private files and result the task's, unless another attempt has won.
func (a *Attempt) Commit(ctx context.Context, pieces []*Piece, result []byte) (won bool, err error) {
	for _, s := range a.stages {
		for _, p := range pieces {
			s.dir.work.pub.stamp(p)
		}
	}
	record, err := Stored.Encode(Record{a.task, a.id, pieces, result})
	for _, s := range a.stages {
		err = cmp.Or(err, s.checkNames(pieces))
	}
	if err == nil {
		err = a.makeDurable(ctx, pieces, record)
	}
	if err != nil {
		a.Abort()
		return false, err
	}
	won, err = a.stages[a.home.dir].dir.work.pub.claim(a.claimDir(), a.home.at(tasksName, a.task), record)
	// After another error the claim may yet have won, so its files must stay.
	if !won && (err == nil || missing(err)) {
		a.Abort()
	}
	return won, err
}

// checkNames finds now what the commit would find wrong with those of a task's files that are on this stage.
func (s *Stage) checkNames(pieces []*Piece) error {
	if s.dir.ifExists == Append {
		var paths []string
		for _, p := range pieces {
			paths = append(paths, p.Path)
		}
		if err := s.dir.earlier.listAhead(s.dir, paths); err != nil {
			return err
		}
	}
	names := newNamer(s.dir, nowhere{})
	for _, p := range pieces {
		if p.isPack() || !store.Within(p.At, s.loc) {
			continue
		}
		trial := *p
		if err := cmp.Or(s.dir.foresee(p.Path, p.Routed), names.place(&trial, p.Path, nil)); err != nil {
			return err
		}
	}
	return nil
}

// nowhere is an empty site, on which nothing takes effect.
type nowhere struct{}

func (nowhere) find(string) (*store.Info, error) { return nil, nil }
func (nowhere) mkdir(string) error               { return nil }
func (nowhere) move(*Piece, string) error        { return nil }

func (a *Attempt) makeDurable(ctx context.Context, pieces []*Piece, record []byte) (err error) {
	recordLoc := store.Join(a.claimDir(), recordName)
	locs := []string{recordLoc, a.claimDir()}
	for _, private := range a.privates {
		err, locs = private.end(ctx, err), append(locs, private.at)
	}
	a.privates = nil
	for _, p := range pieces {
		locs = append(locs, p.At)
	}
	if err == nil && a.home.pub.renames() { // any other publisher writes the record as it claims
		err = a.home.st.putBytes(recordLoc, record)
	}
	for _, s := range a.stages { // one at a time, as their stores may differ
		own := slices.DeleteFunc(slices.Clone(locs), func(loc string) bool { return !store.Within(loc, s.loc) })
		if err == nil && len(own) > 0 {
			err = s.dir.st.Sync(own...)
		}
	}
	return err
}

// Abort removes what the attempt wrote. Whatever it fails to remove goes with the job's work.
func (a *Attempt) Abort() {
	for _, private := range a.privates {
		_ = private.end(context.Background(), ErrAborted)
	}
	for _, s := range a.stages {
		_ = s.dir.work.pub.discard(s.loc)
	}
}
