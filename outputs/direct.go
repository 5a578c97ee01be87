package outputs

import (
	"maps"
	"path"
	"slices"

	"mrfs/internal/output/result"
	"mrfs/internal/output/route"
	"mrfs/store"
)

// This file is about a plain mount's directory, where files show as they arrive.

// beginDirect takes down the marks of an earlier, empty result.
func (d *dir) beginDirect() error {
	for _, mark := range []string{result.SuccessName, result.ManifestName} {
		if err := unlessMissing(d.st.move(d.at(mark), store.Join(d.work, mark))); err != nil {
			return err
		}
	}
	return steps(
		func() error { return d.st.remove(d.at(result.UnfinishedName)) },
		func() error { return d.st.putBytes(d.at(result.UnfinishedName), nil) },
		func() error { return d.st.Sync(d.loc) })
}

// withdrawAll puts the directory back as beginDirect found it.
func (d *dir) withdrawAll() error {
	if err := d.withdraw(slices.Collect(maps.Values(d.placed))); err != nil {
		return err
	}
	for _, rel := range slices.Backward(slices.Sorted(maps.Keys(d.made))) {
		if !d.made[rel] {
			continue
		}
		if err := d.st.removeIfEmpty(d.at(rel)); err != nil {
			return err
		}
	}
	for _, mark := range []string{result.ManifestName, result.SuccessName} {
		if err := unlessMissing(d.st.move(store.Join(d.work, mark), d.at(mark))); err != nil {
			return err
		}
	}
	return d.st.remove(d.at(result.UnfinishedName))
}

// withdraw removes pieces, shown or staged.
func (d *dir) withdraw(pieces []*piece) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, p := range pieces {
		if p.At == "" {
			continue
		}
		if err := d.st.remove(p.At); err != nil {
			return err
		}
		if p.At = ""; d.placed[p.Path] == p {
			delete(d.placed, p.Path)
			if p.Routed {
				d.prune(path.Dir(p.Path))
			}
		}
	}
	return nil
}

// prune removes the directories that were made for a routed file that is gone.
func (d *dir) prune(rel string) {
	for d.unmake(rel) {
		rel = path.Dir(rel)
	}
}

// unmake removes a directory if this job made it and it is empty.
func (d *dir) unmake(rel string) bool {
	if !d.made[rel] || d.st.remove(d.at(rel)) != nil {
		return false
	}
	delete(d.made, rel)
	return true
}

// show moves staged pieces into DIR, in the place of older ones.
func (d *dir) show(pieces, older []*piece) error {
	replaceable := make(map[*piece]bool, len(older))
	for _, p := range older {
		replaceable[p] = true
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := d.lock.Check(); err != nil {
		return err
	}
	for _, p := range pieces {
		if !p.isPack() {
			if err := d.place(p, p.Path, replaceable); err != nil {
				return err
			}
		}
	}
	return nil
}

func (d *dir) place(p *piece, rel string, replaceable map[*piece]bool) error {
	if err := d.admit(rel); err != nil {
		return err
	}
	if err := d.makeDirs(path.Dir(rel)); err != nil {
		return err
	}
	old := d.placed[rel]
	if old != nil && !replaceable[old] {
		return d.contested(rel)
	}
	if old == nil {
		switch info, err := d.st.Stat(d.at(rel)); {
		case err == nil && info.IsDir && p.Routed:
			return d.place(p, route.Respell(rel), replaceable)
		case err == nil:
			return d.taken(rel)
		case !missing(err):
			return err
		}
	}
	if err := d.st.move(p.At, d.at(rel)); err != nil {
		return err
	}
	if old != nil {
		old.At = ""
	}
	if d.placed[p.Path] == p {
		delete(d.placed, p.Path)
	}
	p.Path, p.At, d.placed[rel] = rel, d.at(rel), p
	return nil
}

// makeDirs makes rel and its parents. A routed file in the way is respelled.
func (d *dir) makeDirs(rel string) error {
	if _, known := d.made[rel]; known || rel == "." {
		return nil
	}
	if err := d.makeDirs(path.Dir(rel)); err != nil {
		return err
	}
	if p := d.placed[rel]; p != nil {
		if !p.Routed {
			return d.contested(rel)
		}
		if err := d.place(p, route.Respell(rel), nil); err != nil {
			return err
		}
	}
	switch info, err := d.st.Stat(d.at(rel)); {
	case err == nil && (!info.IsDir || info.IsLink):
		return d.taken(rel)
	case err == nil:
		d.made[rel] = false
		return nil
	case !missing(err):
		return err
	}
	d.made[rel] = true
	return d.st.mkdir(d.at(rel))
}
