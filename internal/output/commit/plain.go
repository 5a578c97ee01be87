package commit

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"sync"

	"mrfs/internal/output/result"
	"mrfs/store"
)

// This file is about files that a mount's writers change before the commit. In a
// plain mount's directory each change shows at once; elsewhere it is only noted.

// inDir is the site of a plain mount's names: the directory itself.
type inDir struct{ *Dir }

func (d inDir) find(rel string) (*store.Info, error) {
	if !d.Renames() { // the caller holds up other writers, and an upload never overwrites unasked
		return d.earlier.find(d.Dir, rel)
	}
	info, err := d.st.Stat(d.at(rel))
	if err != nil {
		return nil, unlessMissing(err)
	}
	return &info, nil
}

func (d inDir) mkdir(rel string) error { return d.st.mkdir(d.at(rel)) }

func (d inDir) move(p *Piece, rel string) error {
	at, overwrite := p.At, d.shown.files[rel] != nil
	show := func() error { return d.work.pub.show(at, d.at(rel), overwrite) }
	if !d.Renames() {
		before, now := d.completions[rel], show
		d.completions[rel] = sync.OnceValue(func() error {
			if before != nil && errors.Is(before(), fs.ErrExist) {
				return before()
			}
			return steps(d.lock.Check, now)
		})
	} else if err := show(); err != nil {
		return err
	}
	p.At = d.at(rel)
	return nil
}

// Complete ends what Add began. An uploader takes several round trips to show a
// file, so it does that here, where the caller need hold no lock.
func (d *Dir) Complete(pieces []*Piece) error {
	var completions []func() error
	d.mu.Lock()
	for _, p := range pieces {
		if complete := d.completions[p.Path]; complete != nil {
			completions = append(completions, complete)
		}
	}
	d.mu.Unlock()
	return inParallel(d.st.traits, completions, func(_ int, complete func() error) error { return complete() })
}

// showing runs fn under the lock, if changes show at once.
func (d *Dir) showing(fn func() error) error {
	if !d.Plain {
		return nil
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	return fn()
}

// Add takes staged pieces into the result, in the place of older ones, which the caller then withdraws.
func (d *Dir) Add(pieces, older []*Piece) error {
	return d.showing(func() error {
		replaceable := make(map[*Piece]bool, len(older))
		for _, p := range older {
			replaceable[p] = true
		}
		var err error
		if d.Renames() {
			err = d.lock.Check()
		}
		for _, p := range pieces {
			if err == nil && !p.isPack() {
				err = d.shown.place(p, p.Path, replaceable)
			}
		}
		return err
	})
}

// Renames reports whether Rename works. If not, a file must be delivered again under its new name.
func (d *Dir) Renames() bool { return d.work.pub.renames() }

// Rename gives a piece another path.
func (d *Dir) Rename(p *Piece, rel string) error {
	if !d.Plain {
		p.Path = rel
	}
	return d.showing(func() error { return d.shown.place(p, rel, nil) })
}

// ShowDir makes a directory that a writer has made.
func (d *Dir) ShowDir(rel string) error { return d.showing(func() error { return d.shown.need(rel) }) }

// HideDir takes ShowDir back, unless another output still uses the directory.
func (d *Dir) HideDir(rel string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.unmake(rel)
}

// unmake removes a directory if this job made it and it is empty.
func (d *Dir) unmake(rel string) bool {
	if !d.shown.subdirs[rel] || d.st.remove(d.at(rel)) != nil {
		return false
	}
	delete(d.shown.subdirs, rel)
	return true
}

// Withdraw removes pieces, shown or staged, and the directories that were made for routed ones.
func (d *Dir) Withdraw(pieces []*Piece) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, p := range pieces {
		if p.At == "" {
			continue
		}
		shown, remove := d.shown.files[p.Path] == p, d.work.pub.discard
		if shown {
			remove = d.removeShown
		}
		if err := remove(p.At); err != nil {
			return err
		}
		p.At = ""
		if shown {
			delete(d.shown.files, p.Path)
			for rel := path.Dir(p.Path); p.Routed && d.unmake(rel); {
				rel = path.Dir(rel)
			}
		}
	}
	return nil
}

// removeShown waits until the file has shown, and spares another's object that kept it from showing.
func (d *Dir) removeShown(loc string) error {
	complete := d.completions[d.rel(loc)]
	delete(d.completions, d.rel(loc))
	if complete != nil && errors.Is(complete(), fs.ErrExist) {
		return nil
	}
	return d.st.remove(loc)
}

// beginPlain takes down the marks of an earlier, empty result, and keeps them in case of an abort.
func (d *Dir) beginPlain() error {
	for _, mark := range []string{result.SuccessName, result.ManifestName} {
		data, err := store.ReadFile(d.st, d.at(mark))
		if err == nil {
			d.oldMarks[mark], err = data, d.st.remove(d.at(mark))
		}
		if unlessMissing(err) != nil {
			return err
		}
	}
	return steps(
		func() error { return d.st.remove(d.at(result.UnfinishedName)) },
		func() error { return d.st.putBytes(d.at(result.UnfinishedName), nil) },
		func() error { return d.st.Sync(d.loc) })
}

// abortPlain puts the directory back as beginPlain found it.
func (d *Dir) abortPlain() error {
	err := d.Withdraw(slices.Collect(maps.Values(d.shown.files)))
	for _, rel := range slices.Backward(slices.Sorted(maps.Keys(d.shown.subdirs))) {
		if err == nil && d.shown.subdirs[rel] {
			err = d.st.removeIfEmpty(d.at(rel))
		}
	}
	for _, mark := range []string{result.ManifestName, result.SuccessName} {
		if data, had := d.oldMarks[mark]; had && err == nil {
			err = steps(func() error { return d.st.remove(d.at(mark)) }, func() error { return d.st.putBytes(d.at(mark), data) })
		}
	}
	if err != nil {
		return err
	}
	return d.st.remove(d.at(result.UnfinishedName))
}

// closePlain shows what the packs hold, as no commit will. A directory that shows nothing is put back.
func (d *Dir) closePlain(packs []*Piece) error {
	stage, err := d.newStage(closingName, d.Stage.tmp)
	if err == nil {
		packs, err = d.join(context.Background(), stage, packs)
	}
	if err == nil {
		err = cmp.Or(d.Add(packs, nil), d.Complete(packs))
	}
	if len(d.shown.files) == 0 {
		return cmp.Or(err, d.abortPlain())
	}
	return err
}
