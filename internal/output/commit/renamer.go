package commit

import (
	"bytes"
	"path"
	"slices"
	"strings"
	"syscall"

	"mrfs/internal/output/result"
	"mrfs/store"
)

// A renamer publishes in a store that renames atomically. A staged file is an
// ordinary one. Every change can be undone, and whether one was made shows from
// which of its two names exists.
type renamer struct{ storage }

func (r renamer) create(at, _ string) (store.Writer, error) { return r.Create(at) }
func (r renamer) renames() bool                             { return true }
func (r renamer) discard(at string) error                   { return r.removeAll(at) }
func (r renamer) claimed(dir string) ([]store.Info, error)  { return r.List(dir) }
func (r renamer) show(at, dest string, _ bool) error        { return r.move(at, dest) }
func (r renamer) undecide(staged, success string) error     { return r.moveBack(staged, success) }
func (r renamer) finish(*journal) error                     { return nil }
func (r renamer) mark(*journal) error                       { return nil }
func (r renamer) stamp(*Piece)                              {}
func (r renamer) begin(Work) error                          { return nil }
func (r renamer) clear(w Work) error                        { return r.removeAll(w.at()) }

func (r renamer) begun(w Work) error {
	_, err := r.Stat(w.at())
	return err
}

func (r renamer) holds(p *Piece) (bool, error) {
	info, err := r.Stat(p.At)
	return err == nil && info.Size == p.Size, unlessMissing(err)
}

func (r renamer) save(loc string, data []byte) error {
	draft := loc + ".new"
	return steps(
		func() error { return r.remove(draft) },
		func() error { return r.putBytes(draft, data) },
		func() error { return r.Sync(draft) },
		func() error { return r.move(draft, loc) },
		func() error { return r.Sync(store.Dir(loc)) })
}

// claim relies on a directory's being renamed only to a free name.
func (r renamer) claim(from, to string, record []byte) (won bool, err error) {
	err = r.retry(func() error {
		renameErr := r.Rename(from, to)
		if renameErr == nil {
			won = true
			return nil
		}
		winner, err := store.ReadFile(r, store.Join(to, recordName))
		if err != nil {
			return renameErr
		}
		won = bytes.Equal(winner, record) // if so, only the reply was lost
		return nil
	})
	return won, err
}

// prepare finds out if the directory's names ignore case, as on FAT, SMB and a Mac's disk.
func (r renamer) prepare(j *journal, _ *plan) (err error) {
	if r.traits.OSPaths {
		j.ignoresCase, err = r.exists(j.at(escaped(strings.ToUpper(result.LockName))))
	}
	return err
}

// checkFree keeps a rename from replacing a file that the plan knew under another spelling.
func (r renamer) checkFree(j *journal, rel escaped) error {
	if !j.ignoresCase {
		return nil
	}
	taken, err := r.exists(j.at(rel))
	if taken {
		return Refuse(syscall.EEXIST, "%s exists in another spelling, as this file system ignores case; spell them alike, or write to another file system", j.at(rel))
	}
	return err
}

func (r renamer) apply(j *journal) error {
	for i, rel := range j.Aside {
		err := r.move(j.at(rel), j.old(i))
		if err == nil && rel == result.SuccessName {
			err = r.Sync(j.work.dir)
		}
		if err != nil {
			return err
		}
	}
	for _, rel := range j.Made {
		if err := steps(func() error { return r.checkFree(j, rel) }, func() error { return r.mkdir(j.at(rel)) }); err != nil {
			return err
		}
	}
	traits := r.traits
	if j.ignoresCase {
		traits.Changes = 1 // or two moves could both find a name free
	}
	err := inParallel(traits, j.Moves, func(_ int, move [2]escaped) error {
		if err := r.checkFree(j, move[1]); err != nil {
			return err
		}
		return r.move(j.at(move[0]), j.at(move[1]))
	})
	if err != nil {
		return err
	}
	return r.syncParents(j)
}

func (r renamer) decide(staged, success string) error {
	if err := r.move(staged, success); err != nil {
		return err
	}
	return r.Sync(store.Dir(success))
}

// undo can itself be cut short.
func (r renamer) undo(j *journal) error {
	standing := map[string]bool{} // old entries that are in their place
	for i, rel := range j.Aside {
		away, err := r.exists(j.old(i))
		if err != nil {
			return err
		}
		standing[string(rel)] = !away
	}
	isOld := func(rel string) bool {
		for rel != "." && !standing[rel] {
			rel = path.Dir(rel)
		}
		return rel != "."
	}
	err := inParallel(r.traits, j.Moves, func(_ int, move [2]escaped) error {
		if isOld(string(move[1])) {
			return nil
		}
		return r.moveBack(j.at(move[0]), j.at(move[1]))
	})
	for _, rel := range slices.Backward(j.Made) {
		if err == nil && !isOld(string(rel)) {
			err = r.removeIfEmpty(j.at(rel))
		}
	}
	for i, rel := range slices.Backward(j.Aside) {
		if err == nil && rel == result.SuccessName {
			err = r.syncParents(j)
		}
		if err == nil && !standing[string(rel)] {
			err = r.move(j.old(i), j.at(rel))
		}
	}
	if err != nil {
		return err
	}
	return r.syncParents(j)
}

// syncParents makes a journal's changes durable.
func (r renamer) syncParents(j *journal) error {
	seen := map[string]bool{".": true}
	locs := []string{j.work.dir, j.work.at(commitName)}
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
		if there, err := r.exists(j.at(escaped(parent))); err != nil {
			return err
		} else if there {
			locs = append(locs, j.at(escaped(parent)))
		}
	}
	return r.Sync(locs...)
}

// move renames. If the reply is lost, it looks at what happened.
func (r renamer) move(from, to string) error {
	inDoubt := false
	return r.retry(func() error {
		err := r.Rename(from, to)
		inDoubt = inDoubt || !missing(err)
		if err != nil && inDoubt {
			if done, _ := r.moved(from, to); done {
				return nil
			}
		}
		return err
	})
}

func (r renamer) moved(from, to string) (bool, error) {
	if there, err := r.exists(from); there || err != nil {
		return false, err
	}
	return r.exists(to)
}

// moveBack undoes a move, if it was made.
func (r renamer) moveBack(from, to string) error {
	if moved, err := r.moved(from, to); !moved {
		return err
	}
	return r.move(to, from)
}
