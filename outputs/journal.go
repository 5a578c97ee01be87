package outputs

import (
	"encoding/json"
	"fmt"
	"net/url"
	"path"
	"slices"
	"strconv"

	"mrfs/internal/output/result"
	"mrfs/store"
)

const (
	journalVersion = 1
	journalName    = "journal.json"
	// commitName is the directory, in a job's work, of what one try to commit stages.
	commitName = "commit"
)

// A journal lists a commit's changes to one directory, before any is made.
//
// A commit has happened once its first directory's staged _SUCCESS is moved in.
// Until then every change can be undone, and whether one was made shows from
// which of its two names exists.
type journal struct {
	Version int `json:"version"`
	// Dirs are all the commit's directories, and Index is this one's place among them.
	Dirs  []escaped `json:"dirs"`
	Index int       `json:"index"`
	// Aside are the old entries, which go to commit/old-N.
	Aside []escaped `json:"aside"`
	Made  []escaped `json:"made"`
	// Moves are the new files, from and to.
	Moves [][2]escaped `json:"moves"`

	dir   *dir
	jobID string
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

func escapeAll(paths []string) []escaped {
	all := make([]escaped, len(paths))
	for i, p := range paths {
		all[i] = escaped(p)
	}
	return all
}

func (j *journal) at(rel escaped) string { return j.dir.at(string(rel)) }
func (j *journal) loc() string           { return store.Join(workDir(j.dir.loc, j.jobID), journalName) }
func (j *journal) old(i int) string      { return j.staged(j.dir.loc, "old-"+strconv.Itoa(i)) }

func (j *journal) staged(dirLoc, name string) string {
	return store.Join(workDir(dirLoc, j.jobID), commitName, name)
}

func (j *journal) checkLock() error { return j.dir.lock.Check() }

func (j *journal) write() error {
	data, err := json.Marshal(j)
	if err != nil {
		return err
	}
	return j.dir.st.swapIn(j.loc(), data)
}

// readJournal returns nil if the job left none.
func readJournal(d *dir, jobID string) (*journal, error) {
	j := &journal{dir: d, jobID: jobID}
	data, err := store.ReadFile(d.st, j.loc())
	if err != nil {
		return nil, unlessMissing(err)
	}
	if json.Unmarshal(data, j) != nil || !j.valid() {
		return nil, fmt.Errorf("%s is damaged or from a newer mrfs; the files that it set aside are beside it, so save them and remove %s",
			j.loc(), d.at(result.TemporaryName))
	}
	return j, nil
}

func (j *journal) valid() bool {
	paths := slices.Concat(j.Aside, j.Made)
	for _, move := range j.Moves {
		paths = append(paths, move[:]...)
	}
	return j.Version == journalVersion && j.Index >= 0 && j.Index < len(j.Dirs) &&
		!slices.ContainsFunc(paths, func(p escaped) bool { return !result.IsRelative(string(p)) })
}

// apply makes every change but the last, which is to move _SUCCESS in.
func (j *journal) apply() error {
	st := j.dir.st
	for i, rel := range j.Aside {
		if err := st.move(j.at(rel), j.old(i)); err != nil {
			return err
		}
		if rel == result.SuccessName {
			if err := st.Sync(j.dir.loc); err != nil {
				return err
			}
		}
	}
	for _, rel := range j.Made {
		if err := st.mkdir(j.at(rel)); err != nil {
			return err
		}
	}
	err := inParallel(j.Moves, func(_ int, move [2]escaped) error { return st.move(j.at(move[0]), j.at(move[1])) })
	if err != nil {
		return err
	}
	return j.syncParents()
}

// syncParents makes the changes durable.
func (j *journal) syncParents() error {
	seen := map[string]bool{".": true}
	locs := []string{j.dir.loc, j.staged(j.dir.loc, "")}
	changed := slices.Concat(j.Aside, j.Made)
	for _, move := range j.Moves {
		changed = append(changed, move[1])
	}
	for _, rel := range changed {
		parent := path.Dir(string(rel))
		if seen[parent] {
			continue
		}
		seen[parent] = true
		if there, err := j.dir.st.exists(j.dir.at(parent)); err != nil {
			return err
		} else if there {
			locs = append(locs, j.dir.at(parent))
		}
	}
	return j.dir.st.Sync(locs...)
}

// dirLoc trusts the journal only for other directories, as this one may have been moved.
func (j *journal) dirLoc(i int) string {
	if i == j.Index {
		return j.dir.loc
	}
	return string(j.Dirs[i])
}

// markSuccess moves in the i'th directory's _SUCCESS, if it is still staged.
func (j *journal) markSuccess(i int) error {
	loc := j.dirLoc(i)
	if err := j.dir.st.move(j.staged(loc, result.SuccessName), store.Join(loc, result.SuccessName)); err != nil {
		return err
	}
	return j.dir.st.Sync(loc)
}

// unmarkSuccess takes this directory's new _SUCCESS back.
func (j *journal) unmarkSuccess() error {
	return j.moveBack(j.staged(j.dir.loc, result.SuccessName), j.dir.at(result.SuccessName))
}

func (j *journal) moveBack(from, to string) error {
	if moved, err := j.dir.st.moved(from, to); !moved {
		return err
	}
	return j.dir.st.move(to, from)
}

// happened reports whether the commit passed its point of no return. Another job
// may be settling the first directory meanwhile. It marks the others, then removes
// the journal, then the staged files; so look at those in the opposite order.
func (j *journal) happened() (bool, error) {
	st, first := j.dir.st, j.dirLoc(0)
	if _, err := st.Resolve(first); err != nil {
		return false, err
	}
	waiting, err := st.exists(j.staged(first, result.SuccessName))
	if err != nil {
		return false, err
	}
	if !waiting {
		if live, err := st.exists(store.Join(workDir(first, j.jobID), journalName)); live || err != nil {
			return live, err
		}
	}
	waiting, err = st.exists(j.staged(j.dir.loc, result.SuccessName))
	return !waiting, err
}

// settle finishes or undoes a commit that died.
func (j *journal) settle() error {
	happened, err := j.happened()
	if err != nil {
		return err
	}
	if !happened {
		return j.undo()
	}
	for i := range j.Dirs {
		if i == j.Index || j.Index == 0 {
			if err := unlessMissing(j.markSuccess(i)); err != nil {
				return err
			}
		}
	}
	return j.dir.clearJob(j.jobID)
}

// undo takes back whichever changes were made, and can itself be cut short.
func (j *journal) undo() error {
	st := j.dir.st
	standing := map[string]bool{} // old entries that are in their place
	for i, rel := range j.Aside {
		away, err := st.exists(j.old(i))
		if err != nil {
			return err
		}
		standing[string(rel)] = !away
	}
	isOld := func(rel string) bool {
		for ; rel != "." && !standing[rel]; rel = path.Dir(rel) {
			continue
		}
		return rel != "."
	}
	err := inParallel(j.Moves, func(_ int, move [2]escaped) error {
		if isOld(string(move[1])) {
			return nil
		}
		return j.moveBack(j.at(move[0]), j.at(move[1]))
	})
	for _, rel := range slices.Backward(j.Made) {
		if err == nil && !isOld(string(rel)) {
			err = st.removeIfEmpty(j.at(rel))
		}
	}
	for i, rel := range slices.Backward(j.Aside) {
		if err == nil && rel == result.SuccessName {
			err = j.syncParents()
		}
		if err == nil && !standing[string(rel)] {
			err = st.move(j.old(i), j.at(rel))
		}
	}
	if err != nil {
		return fmt.Errorf("undoing a commit in %s: %w", j.dir.loc, err)
	}
	return steps(
		j.syncParents,
		func() error { return st.remove(j.loc()) },
		func() error { return st.Sync(store.Dir(j.loc())) })
}
