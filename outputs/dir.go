package outputs

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"mrfs/internal/output/result"
	"mrfs/store"
)

// A dir is one locked DIR, with all the outputs that share it.
type dir struct {
	st       storage
	loc      string
	ifExists string
	formats  []*format
	lock     store.Lock
	// created is the topmost directory that was made for this one, if any.
	created string
	// nested are the job's other directories below this one, as relative paths.
	nested []string

	work  string // this job's part of _temporary
	stage *stage
	// direct is whether files show in DIR as they arrive.
	direct bool

	mu     sync.Mutex
	placed map[string]*piece // what shows already, by path
	made   map[string]bool   // the directories that it needs, and whether they were made for it
}

func (d *dir) at(rel string) string { return store.Join(d.loc, rel) }

func workDir(loc, jobID string) string { return store.Join(loc, result.TemporaryName, jobID) }

// realName resolves the links in a local location.
func realName(loc string) (string, error) {
	if !store.IsLocal(loc) {
		return loc, nil
	}
	return filepath.EvalSymlinks(loc)
}

// lockDir makes and locks a directory, or finds it among those already held.
func lockDir(st storage, loc string, held []*dir) (*dir, error) {
	d := &dir{st: st, placed: map[string]*piece{}, made: map[string]bool{}}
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
	err := st.mkdir(loc)
	if err == nil {
		d.loc, err = realName(loc)
	}
	if err != nil {
		return nil, err
	}
	if depth > 0 {
		d.created = store.Join(d.loc, strings.Repeat("../", depth-1))
	}
	if i := slices.IndexFunc(held, func(h *dir) bool { return h.loc == d.loc }); i >= 0 {
		return held[i], nil
	}
	if d.lock, err = st.Lock(d.at(result.LockName)); errors.Is(err, store.ErrLocked) {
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

func (d *dir) sameLockAs(other *dir) bool {
	a, errA := d.st.Stat(d.at(result.LockName))
	b, errB := d.st.Stat(other.at(result.LockName))
	return errA == nil && errB == nil && store.IsLocal(d.loc) == store.IsLocal(other.loc) &&
		a.SameFile(b) && a.ModTime.Equal(b.ModTime)
}

func (d *dir) removeIfCreated() {
	for loc := d.loc; d.created != "" && store.Within(loc, d.created); loc = store.Dir(loc) {
		_ = d.st.removeIfEmpty(loc)
	}
}

func (d *dir) add(f *format) error {
	if f.IfExists != "" && d.ifExists != "" && f.IfExists != d.ifExists {
		return fmt.Errorf("it shares %s with an output whose if-exists is %s; give both the same", d.loc, d.ifExists)
	}
	d.ifExists = cmp.Or(d.ifExists, f.IfExists)
	d.formats = append(d.formats, f)
	for _, f := range d.formats {
		f.Dir, f.IfExists = d.loc, d.ifExists
	}
	return nil
}

// noteNested records which of the job's directories lie in this one.
func (d *dir) noteNested(all []*dir) error {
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

func (d *dir) rel(loc string) string { return strings.TrimPrefix(loc[len(d.loc):], "/") }

// admit refuses a path that is not this directory's to write.
func (d *dir) admit(rel string) error {
	if result.Reserved(rel) {
		return refusal{syscall.EPERM, d.at(rel) + ": the commit needs that name; choose another"}
	}
	for _, inner := range d.nested {
		if store.Within(rel, inner) {
			return refusal{syscall.EPERM, fmt.Sprintf("%s: another output of this job writes %s", d.at(rel), d.at(inner))}
		}
	}
	return nil
}

// A refusal is a message of ours that a file system can answer with an errno.
type refusal struct {
	errno syscall.Errno
	text  string
}

func (r refusal) Error() string { return r.text }
func (r refusal) Unwrap() error { return r.errno }

func (d *dir) taken(rel string) error {
	fix := "use --if-exists replace"
	if d.ifExists == ifExistsReplace {
		fix = "remove it"
	}
	return refusal{syscall.EEXIST, d.at(rel) + " exists and is not overwritten; write another name, or " + fix}
}

func (d *dir) contested(rel string) error {
	return refusal{syscall.EEXIST, "two files would both become " + d.at(rel) + "; give them different names"}
}

// checkExisting applies if-exists.
func (d *dir) checkExisting(inputs []string) error {
	if d.ifExists == ifExistsAppend {
		return nil
	}
	found, err := d.visibleFile(d.loc)
	if err != nil {
		return err
	}
	if d.ifExists != ifExistsReplace {
		if found != "" {
			return refusal{syscall.EEXIST, fmt.Sprintf("%s already holds %s; remove it, or use --if-exists append or replace", d.loc, d.rel(found))}
		}
		return nil
	}
	for _, input := range inputs {
		if target, _ := realName(input); store.Within(input, d.loc) || store.Within(target, d.loc) {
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

func (d *dir) visibleFile(loc string) (string, error) {
	entries, err := d.st.List(loc)
	if err != nil {
		return "", err
	}
	for _, e := range entries {
		if store.Hidden(path.Base(e.Path)) || slices.Contains(d.nested, d.rel(e.Path)) {
			continue
		}
		if !e.IsDir || e.IsLink {
			return e.Path, nil
		}
		if found, err := d.visibleFile(e.Path); found != "" || err != nil {
			return found, err
		}
	}
	return "", nil
}

// pastWork lists what earlier jobs left in _temporary.
func (d *dir) pastWork() ([]store.Info, error) {
	info, err := d.st.Stat(d.at(result.TemporaryName))
	if err != nil {
		return nil, unlessMissing(err)
	}
	if !info.IsDir || info.IsLink {
		return nil, &fs.PathError{Op: "clear", Path: info.Path, Err: syscall.ENOTDIR}
	}
	return d.st.List(info.Path)
}

// begin clears dead jobs' work, and makes this job's.
func (d *dir) begin(jobID, tmp string) error {
	past, err := d.pastWork()
	if err != nil {
		return err
	}
	work := workDir(d.loc, jobID)
	for _, e := range past {
		if e.Path != work {
			if err := d.clearWork(e); err != nil {
				return err
			}
		}
	}
	d.work = work
	d.stage = &stage{st: d.st, dir: store.Join(work, "files"), tmp: tmp}
	if err := d.st.removeAll(d.stage.dir); err != nil {
		return err
	}
	if err := d.st.mkdir(d.stage.dir); err != nil {
		return err
	}
	if keepReadersOut(work); !d.direct {
		return nil
	}
	return d.beginDirect()
}

// keepReadersOut hides a job's work, which may hold more of the input than its result
// will. Those who may write there keep their rights, to clear it should the job die.
func keepReadersOut(work string) {
	if !store.IsLocal(work) {
		return
	}
	info, err := os.Stat(work)
	if err != nil {
		return
	}
	mode := info.Mode()
	for _, class := range []fs.FileMode{0o070, 0o007} {
		if mode&class&0o222 == 0 {
			mode &^= class
		}
	}
	_ = os.Chmod(work, mode) // not every file system has modes
}

// clearWork removes first what would let the rest be taken for a job to resume
// or a commit to settle.
func (d *dir) clearWork(work store.Info) error {
	if work.IsDir && !work.IsLink {
		for _, name := range []string{stateName, journalName} {
			if err := d.st.remove(store.Join(work.Path, name)); err != nil {
				return err
			}
		}
		if err := d.st.Sync(work.Path); err != nil {
			return unlessMissing(err)
		}
	}
	return d.st.removeAll(work.Path)
}

// clearJob removes one job's work, and _temporary if that was all.
func (d *dir) clearJob(jobID string) error {
	if err := d.clearWork(store.Info{Path: workDir(d.loc, jobID), IsDir: true}); err != nil {
		return err
	}
	return d.st.removeIfEmpty(d.at(result.TemporaryName))
}

// release gives the directory up.
func (d *dir) release(keepWork bool) (err error) {
	if d.work != "" && !keepWork && d.lock.Check() == nil {
		err = d.clearJob(path.Base(d.work))
	}
	return errors.Join(err, d.lock.Release())
}
