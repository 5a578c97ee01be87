package commit

import (
	"cmp"
	"io/fs"
	"os"

	"mrfs/internal/output/result"
	"mrfs/store"
)

// The names in a job's work.
const (
	stateName   = "state"
	journalName = result.JournalName
	// Each of these directories is a stage: of a mount's files, of one try to
	// commit, and (in a directory each) of tasks' attempts.
	filesName  = "files"
	commitName = "commit"
	// closingName is apart from commitName, so that it overwrites no note of a failed commit's uploads.
	closingName  = "closing"
	attemptsName = "attempts"
	// A committed task has a directory here, with its record and private files.
	tasksName     = "tasks"
	recordName    = "record"
	privatePrefix = "private-"
	sharedName    = "shared"
)

// Work is one job's part of one directory's _temporary. Tasks use it without the lock.
type Work struct {
	JobID string
	dir   string
	st    storage
	pub   publisher
}

// WorkOf makes no call to the store.
func WorkOf(st store.Store, dir, jobID string) Work {
	s := storage{st, store.TraitsOf(st, dir)}
	return Work{jobID, dir, s, publisherFor(s, dir)}
}

// in returns the same job's work in another directory.
func (w Work) in(dir string) Work { return WorkOf(w.st.Store, dir, w.JobID) }

func (w Work) at(names ...string) string {
	return store.Join(store.Join(w.dir, result.TemporaryName, w.JobID), names...)
}

// SharedDir is for the caller's own files.
func (w Work) SharedDir() string { return w.at(sharedName) }

// SaveState stores what a later job needs to resume this one.
func (w Work) SaveState(state any) error {
	data, err := Stored.Encode(state)
	if err != nil {
		return err
	}
	return w.pub.save(w.at(stateName), data)
}

// ReadState fills state, if the job saved any.
func (w Work) ReadState(state any) (found bool, err error) {
	err = w.read(w.at(stateName), state)
	return err == nil, unlessMissing(err)
}

// Forget removes a committed task, with all that it has in this directory.
func (w Work) Forget(task string) error {
	r, err := w.Record(task)
	if err != nil {
		return err
	}
	return cmp.Or(w.pub.discard(w.at(tasksName, task)), w.pub.discard(w.at(attemptsName, r.Attempt)))
}

// keepReadersOut hides the work, which may hold more of the input than the result
// will. Those who may write there keep their rights, to clear it should the job die.
func (w Work) keepReadersOut() {
	if !w.st.traits.OSPaths {
		return
	}
	info, err := os.Stat(w.at())
	if err != nil {
		return
	}
	mode := info.Mode()
	for _, class := range []fs.FileMode{0o070, 0o007} {
		if mode&class&0o222 == 0 {
			mode &^= class
		}
	}
	_ = os.Chmod(w.at(), mode) // not every file system has modes
}

// clear removes the work. The state and the journal go first, or what a crash
// left of the rest could be taken for a job to resume or a commit to settle.
func (w Work) clear() error {
	return unlessMissing(steps(
		func() error { return w.st.remove(w.at(stateName)) },
		func() error { return w.st.remove(w.at(journalName)) },
		func() error { return w.st.Sync(w.at()) },
		func() error { return w.pub.clear(w) }))
}

// end clears the work, and removes _temporary if that was all.
func (w Work) end() error {
	if err := w.clear(); err != nil {
		return err
	}
	return w.st.removeIfEmpty(store.Dir(w.at()))
}
