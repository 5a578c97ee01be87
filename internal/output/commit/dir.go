package commit

import (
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

	mu       sync.Mutex
	shown    namer             // what a plain mount has put there
	oldMarks map[string][]byte // what it has taken down, by name
}

// Traits are those of the directory's store.
func (d *Dir) Traits() store.Traits { return d.st.traits }

func (d *Dir) at(rel string) string { return store.Join(d.loc, rel) }

// realName resolves the links in a location.
func realName(st store.Store, loc string) (string, error) {
	if !store.TraitsOf(st, loc).OSPaths {
		return loc, nil
	}
	return filepath.EvalSymlinks(loc)
}

// lockDir makes and locks a directory, or finds it among those already held.
func lockDir(st store.Store, loc string, held []*Dir) (*Dir, error) {
	d := &Dir{st: storage{st, store.TraitsOf(st, loc)}, oldMarks: map[string][]byte{}}
	d.shown = newNamer(d, inDir{d})
	depth := 0 // of missing directories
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
func (d *Dir) noteNested(all []*Dir) error {
	for _, other := range all {
		if other == d || !store.Within(other.loc, d.loc) {
			continue
		}
		rel := d.rel(other.loc)
		if result.Reserved(rel) {
			return fmt.Errorf("%s: the commit of %s needs that name", other.loc, d.loc)
		}
		d.nested = append(d.nested, rel)
	}
	return nil
}

func (d *Dir) rel(loc string) string { return strings.TrimPrefix(loc[len(d.loc):], "/") }

// checkExisting applies if-exists.
func (d *Dir) checkExisting(inputs []string) error {
	if d.ifExists == Append {
		return nil
	}
	found, err := d.visibleFile(d.loc)
	if err != nil {
		return err
	}
	if d.ifExists != Replace {
		if found != "" {
			return Refuse(syscall.EEXIST, "%s already holds %s; remove it, or use --if-exists append or replace", d.loc, d.rel(found))
		}
		return nil
	}
	for _, input := range inputs {
		if target, _ := realName(d.st.Store, input); store.Within(input, d.loc) || store.Within(target, d.loc) {
			return fmt.Errorf("will not replace %s, which holds the input %s; write to another directory", d.loc, input)
		}
	}
	if found == "" {
		return nil
	}
	for _, mark := range []string{result.SuccessName, result.ManifestName, result.UnfinishedName} {
		if there, err := d.st.exists(d.at(mark)); there || err != nil {
			return err
		}
	}
	return fmt.Errorf("will not replace %s, which no job made (it has no %s); remove it yourself, or write to another directory", d.loc, result.SuccessName)
}

func (d *Dir) visibleFile(loc string) (string, error) {
	entries, err := d.st.List(loc)
	if err != nil {
		return "", err
	}
	for _, e := range entries {
		if store.Hidden(path.Base(e.Path)) || slices.Contains(d.nested, d.rel(e.Path)) {
			continue
		}
		if !isRealDir(e) {
			return e.Path, nil
		}
		if found, err := d.visibleFile(e.Path); found != "" || err != nil {
			return found, err
		}
	}
	return "", nil
}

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
	if d.Stage, err = d.work.newStage(filesName, tmp); err != nil {
		return err
	}
	d.work.keepReadersOut()
	return d.showing(d.beginPlain)
}

func (d *Dir) release(keepWork bool) (err error) {
	if d.Stage != nil && !keepWork && d.lock.Check() == nil {
		err = d.work.end()
	}
	return errors.Join(err, d.lock.Release())
}
