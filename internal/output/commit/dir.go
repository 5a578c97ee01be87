package commit

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"mrfs/internal/output/encode"
	"mrfs/internal/output/result"
	"mrfs/store"
)

// The values of if-exists.
const (
	Fail    = "fail"
	Append  = "append"
	Replace = "replace"
)

// A Dir is one locked directory, with all the outputs that share it. Once the job
// has begun, its methods are safe for concurrent use.
type Dir struct {
	// Stage takes a mount's files. It is nil until the job has begun.
	Stage *Stage
	// Plain means that those files show in the directory as they arrive.
	Plain bool

	st       storage
	loc      string
	ifExists string
	outputs  []*encode.Output
	lock     store.Lock
	// created is the topmost directory that was made for this one, if any.
	created string
	// nested are the job's other directories below this one, as relative paths.
	nested []string
	work   Work
	// earlier is what was there before the job, and oldFile its first visible file if
	// that was looked for. unfinished means that a plain mount left them all.
	earlier    *Listings
	oldFile    string
	unfinished bool
	doomed     error

	mu    sync.Mutex
	shown namer // what a plain mount has put there
	// completions show an uploader's files, by path. Each acts at its first call.
	completions map[string]func() error
	oldMarks    map[string][]byte // what it has taken down, by name
}

// Traits are those of the directory's store.
func (d *Dir) Traits() store.Traits { return d.st.traits }

func (d *Dir) at(rel string) string { return store.Join(d.loc, rel) }

// realName resolves the links in a location.
func realName(st store.Store, loc string) (string, error) {
	if !store.TraitsOf(st, loc).OSPaths {
		return store.Join(loc), nil
	}
	return filepath.EvalSymlinks(loc)
}

// lockDir makes and locks a directory, or finds it among those already held.
func lockDir(st store.Store, loc string, held []*Dir) (*Dir, error) {
	d := &Dir{st: storage{st, store.TraitsOf(st, loc)}, earlier: new(Listings), oldMarks: map[string][]byte{}, completions: map[string]func() error{}}
	d.shown = newNamer(d, inDir{d})
	depth := 0 // of missing directories
	_, flat := store.As[store.ObjectStore](st, loc)
	for above := loc; above != store.Dir(above); above, depth = store.Dir(above), depth+1 {
		info, err := st.Stat(above)
		if err == nil && !info.IsDir {
			return nil, fmt.Errorf("%s is not a directory", above)
		}
		if err == nil {
			break
		}
		if !missing(err) {
			return nil, err
		}
		if flat { // no directory is made there, and those above may be off limits
			break
		}
	}
	err := d.st.mkdir(loc)
	if err == nil {
		d.loc, err = realName(st, loc)
	}
	if err != nil {
		return nil, err
	}
	if depth > 0 {
		d.created = store.Join(d.loc, strings.Repeat("../", depth-1))
	}
	if i := slices.IndexFunc(held, func(h *Dir) bool { return h.loc == d.loc }); i >= 0 {
		return held[i], nil
	}
	d.lock, err = st.Lock(d.at(result.LockName))
	if errors.Is(err, store.ErrLocked) {
		// A bind mount or a NameNode's other name hides that the lock is ours.
		if i := slices.IndexFunc(held, d.sameLockAs); i >= 0 {
			return held[i], nil
		}
		return nil, inUse(d.loc)
	}
	if err != nil {
		d.removeIfCreated()
	}
	return d, err
}

func inUse(loc string) error {
	return fmt.Errorf("%s is %w; wait for it to end, or write to another directory", loc, store.ErrLocked)
}

func (d *Dir) sameLockAs(other *Dir) bool {
	if d.st.traits.OSPaths && other.st.traits.OSPaths { // where each lock has a mark of its own, unless its disk is full
		a, errA := store.ReadFile(d.st, d.at(result.LockName))
		b, errB := store.ReadFile(other.st, other.at(result.LockName))
		if len(a)+len(b) > 0 {
			return errA == nil && errB == nil && bytes.Equal(a, b)
		}
	}
	a, errA := d.st.Stat(d.at(result.LockName))
	b, errB := other.st.Stat(other.at(result.LockName))
	return errA == nil && errB == nil && d.st.traits.OSPaths == other.st.traits.OSPaths && a.SameFile(b) && a.ModTime.Equal(b.ModTime)
}

func (d *Dir) removeIfCreated() {
	for loc := d.loc; d.created != "" && store.Within(loc, d.created); loc = store.Dir(loc) {
		_ = d.st.removeIfEmpty(loc)
	}
}

func (d *Dir) add(o *encode.Output) error {
	if o.IfExists != "" && d.ifExists != "" && o.IfExists != d.ifExists {
		return fmt.Errorf("it shares %s with an output whose if-exists is %s; give both the same", d.loc, d.ifExists)
	}
	d.ifExists = cmp.Or(d.ifExists, o.IfExists)
	d.outputs = append(d.outputs, o)
	for _, o := range d.outputs {
		o.Dir, o.IfExists = d.loc, d.ifExists
	}
	return nil
}

// noteNested records which of the job's directories lie in this one.
func (d *Dir) noteNested(all []*encode.Output) error {
	for _, other := range all {
		if other.Dir == d.loc || !store.Within(other.Dir, d.loc) {
			continue
		}
		rel := d.rel(other.Dir)
		if result.Reserved(rel) {
			return fmt.Errorf("%s: the commit of %s needs that name; choose another", other.Dir, d.loc)
		}
		d.nested = append(d.nested, rel)
	}
	return nil
}

func (d *Dir) rel(loc string) string { return strings.TrimPrefix(loc[len(d.loc):], "/") }

// PastWork lists what earlier jobs left in _temporary, oldest first.
func (d *Dir) PastWork() (past []Work, err error) {
	entries, err := d.temporary()
	for _, e := range entries {
		if isRealDir(e) {
			past = append(past, WorkOf(d.st.Store, d.loc, path.Base(e.Path)))
		}
	}
	return past, err
}

func (d *Dir) temporary() ([]store.Info, error) {
	info, err := d.st.Stat(d.at(result.TemporaryName))
	if err != nil {
		return nil, unlessMissing(err)
	}
	if !isRealDir(info) {
		return nil, &fs.PathError{Op: "clear", Path: info.Path, Err: syscall.ENOTDIR}
	}
	return d.st.List(info.Path)
}

// begin clears dead jobs' work, and makes this job's.
func (d *Dir) begin(jobID, tmp string) error {
	entries, err := d.temporary()
	for _, e := range entries {
		switch id := path.Base(e.Path); {
		case err != nil || id == jobID:
		case isRealDir(e):
			err = WorkOf(d.st.Store, d.loc, id).clear()
		default:
			err = d.st.remove(e.Path)
		}
	}
	if err != nil {
		return err
	}
	d.work = WorkOf(d.st.Store, d.loc, jobID)
	if d.Stage, err = d.newStage(filesName, tmp); err != nil {
		return err
	}
	d.work.keepReadersOut()
	if err := d.work.pub.begin(d.work); err != nil {
		return err
	}
	return d.showing(d.beginPlain)
}

func (d *Dir) release(keepWork bool) (err error) {
	if d.Stage != nil && !keepWork && d.lock.Check() == nil {
		err = d.work.end()
	}
	return errors.Join(err, d.lock.Release())
}
