package commit

import (
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strconv"

	"mrfs/internal/output/result"
	"mrfs/store"
)

const journalVersion = 1

// A journal lists a commit's changes to one directory, before any is made.
//
// Each directory of a commit has an empty _SUCCESS staged. The commit has happened
// once the first directory's is gone from there. Until then it can be undone.
type journal struct {
	Version int `json:"version"`
	// Dirs are all the commit's directories, and Index is this one's place among them.
	Dirs  []escaped `json:"dirs"`
	Index int       `json:"index"`
	// Aside are the old entries that must go, _SUCCESS first. Made are the new directories.
	Aside []escaped `json:"aside"`
	Made  []escaped `json:"made"`
	// Moves are the new files, from and to. The manifest is the last.
	Moves [][2]escaped `json:"moves"`

	// The rest are an uploader's. Each move has one of Uploads, of which the last
	// Notes are the commit's own files. Old are the locations of all objects in Aside.
	Uploads []store.Upload `json:"uploads,omitempty"`
	Notes   int            `json:"notes,omitempty"`
	Old     []escaped      `json:"old,omitempty"`

	work Work
	lock store.Lock
	// ignoresCase is for a renamer's apply, which only the job that wrote the journal calls.
	ignoresCase bool
}

// An escaped path is percent-encoded in JSON, which cannot hold all bytes.
type escaped string

func (e escaped) MarshalText() ([]byte, error) {
	return []byte((&url.URL{Path: string(e)}).EscapedPath()), nil
}

func (e *escaped) UnmarshalText(text []byte) error {
	s, err := url.PathUnescape(string(text))
	*e = escaped(s)
	return err
}

func (j *journal) at(rel escaped) string { return store.Join(j.work.dir, string(rel)) }

// old is where the i'th entry that is set aside can wait.
func (j *journal) old(i int) string { return j.work.at(commitName, "old-"+strconv.Itoa(i)) }

func (w Work) stagedSuccess() string { return w.at(commitName, result.SuccessName) }
func (w Work) success() string       { return store.Join(w.dir, result.SuccessName) }
func (w Work) decide() error         { return w.pub.decide(w.stagedSuccess(), w.success()) }

// These are the steps of a commit, and of its undoing.
func (j *journal) checkLock() error { return j.lock.Check() }
func (j *journal) apply() error     { return j.work.pub.apply(j) }
func (j *journal) decide() error    { return j.work.decide() }
func (j *journal) finish() error    { return j.work.pub.finish(j) }
func (j *journal) mark() error      { return j.work.pub.mark(j) }
func (j *journal) undecide() error {
	return j.work.pub.undecide(j.work.stagedSuccess(), j.work.success())
}

func (j *journal) write() error {
	data, err := json.Marshal(j)
	if err != nil {
		return err
	}
	return j.work.pub.save(j.work.at(journalName), data)
}

func (j *journal) undo() error {
	if err := j.work.pub.undo(j); err != nil {
		return fmt.Errorf("undoing a commit in %s: %w", j.work.dir, err)
	}
	return steps(func() error { return j.work.st.remove(j.work.at(journalName)) }, func() error { return j.work.st.Sync(j.work.at()) })
}

func (j *journal) valid() bool {
	paths := slices.Concat(j.Aside, j.Made)
	for _, move := range j.Moves {
		paths = append(paths, move[:]...)
	}
	return j.Version == journalVersion && j.Index >= 0 && j.Index < len(j.Dirs) && j.validUploads() &&
		!slices.ContainsFunc(paths, func(p escaped) bool { return !result.IsRelative(string(p)) })
}

// workIn trusts the journal only for other directories, as this one may have been moved.
func (j *journal) workIn(i int) Work {
	if i == j.Index {
		return j.work
	}
	return j.work.in(string(j.Dirs[i]))
}

// happened reports whether the commit passed its point of no return. Another job
// may be settling the first directory meanwhile. That one decides the others, then
// removes the journal, then the staged files; so look at those in the opposite order.
func (j *journal) happened() (bool, error) {
	first := j.workIn(0)
	if _, err := first.st.Resolve(first.dir); err != nil {
		return false, err
	}
	waiting, err := first.st.exists(first.stagedSuccess())
	if err != nil {
		return false, err
	}
	if !waiting {
		if live, err := first.st.exists(first.at(journalName)); live || err != nil {
			return live, err
		}
	}
	waiting, err = j.work.st.exists(j.work.stagedSuccess())
	return !waiting, err
}

// settle finishes or undoes the commit of a job that died, if it had begun one.
func (w Work) settle() error {
	j := &journal{work: w}
	data, err := store.ReadFile(w.st, w.at(journalName))
	if err != nil {
		return unlessMissing(err)
	}
	if json.Unmarshal(data, j) != nil || !j.valid() {
		return fmt.Errorf("%s is damaged or from a newer mrfs; the files that it set aside are beside it, so save them and remove %s",
			w.at(journalName), store.Dir(w.at()))
	}
	happened, err := j.happened()
	if err != nil {
		return err
	}
	if !happened {
		return j.undo()
	}
	// The first directory's journal is the others' evidence, so it decides them before it goes.
	for i := range j.Dirs {
		if i == j.Index || j.Index == 0 {
			if err := unlessMissing(j.workIn(i).decide()); err != nil {
				return err
			}
		}
	}
	return steps(j.finish, j.mark, w.end)
}
