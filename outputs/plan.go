package outputs

import (
	"cmp"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"mrfs/internal/output/result"
	"mrfs/internal/output/route"
	"mrfs/store"
)

// A plan is what a commit will do to one directory. Making it changes nothing there.
type plan struct {
	*dir
	// files are the job's, in path order; subdirs are all that they need, parents first.
	files   []*piece
	subdirs []string

	aside    []string // old entries that make way
	isAside  map[string]bool
	newDirs  []string
	listings map[string][]store.Info
}

func newPlan(d *dir, pieces []*piece, emptyDirs []string) (*plan, error) {
	p := &plan{dir: d, isAside: map[string]bool{}, listings: map[string][]store.Info{}}
	if err := p.arrange(pieces, emptyDirs); err != nil {
		return nil, err
	}
	return p, steps(p.setMarksAside, p.setReplacedAside, p.checkRoom)
}

// arrange gives each piece a path of its own.
func (p *plan) arrange(pieces []*piece, emptyDirs []string) error {
	subdirs := map[string]bool{}
	need := func(rel string) {
		for ; rel != "." && !subdirs[rel]; rel = path.Dir(rel) {
			subdirs[rel] = true
		}
	}
	for _, rel := range emptyDirs {
		need(rel)
	}
	for _, file := range pieces {
		need(path.Dir(file.Path))
	}
	for _, file := range pieces {
		if subdirs[file.Path] && file.Routed {
			respelled := *file
			respelled.Path = route.Respell(file.Path)
			file = &respelled
		}
		if subdirs[file.Path] {
			return p.contested(file.Path)
		}
		p.files = append(p.files, file)
	}
	slices.SortFunc(p.files, func(a, b *piece) int { return cmp.Compare(a.Path, b.Path) })
	p.subdirs = slices.Sorted(maps.Keys(subdirs))
	for i, file := range p.files {
		if i > 0 && file.Path == p.files[i-1].Path {
			return p.contested(file.Path)
		}
		if err := p.admit(file.Path); err != nil {
			return err
		}
	}
	return nil
}

// list returns what a directory holds, unless it is missing or set aside.
func (p *plan) list(rel string) ([]store.Info, error) {
	if rel != "." {
		if info, err := p.find(rel); err != nil || info == nil || !info.IsDir || info.IsLink {
			return nil, err
		}
	}
	if entries, ok := p.listings[rel]; ok {
		return entries, nil
	}
	entries, err := p.st.List(p.at(rel))
	p.listings[rel] = entries
	return entries, err
}

// find returns what is at rel and will stay there, or nil.
func (p *plan) find(rel string) (*store.Info, error) {
	entries, err := p.list(path.Dir(rel))
	i, found := slices.BinarySearchFunc(entries, path.Base(rel), func(e store.Info, name string) int {
		return cmp.Compare(path.Base(e.Path), name)
	})
	if !found || p.isAside[rel] {
		return nil, err
	}
	return &entries[i], nil
}

func (p *plan) setAside(rels ...string) error {
	for _, rel := range rels {
		info, err := p.find(rel)
		if err != nil {
			return err
		}
		if info != nil {
			p.aside, p.isAside[rel] = append(p.aside, rel), true
		}
	}
	return nil
}

// setMarksAside comes first, so that an old _SUCCESS is the first thing to go.
func (p *plan) setMarksAside() error {
	return p.setAside(result.SuccessName, result.ManifestName, result.UnfinishedName)
}

func (p *plan) setReplacedAside() error {
	if p.ifExists != ifExistsReplace {
		return nil
	}
	if !slices.ContainsFunc(p.formats, (*format).Routed) {
		return p.setOldAside(".", true)
	}
	written := map[string]bool{}
	for _, file := range p.files {
		written[path.Dir(file.Path)] = true
	}
	// An output with no route replaces its old files even with nothing.
	if slices.ContainsFunc(p.formats, func(f *format) bool { return !f.Routed() }) {
		written["."] = true
	}
	for _, parent := range slices.Sorted(maps.Keys(written)) {
		if err := p.setOldAside(parent, false); err != nil {
			return err
		}
	}
	return nil
}

// setOldAside takes a directory's visible files, and its subdirectories if deep.
func (p *plan) setOldAside(parent string, deep bool) error {
	entries, err := p.list(parent)
	if err != nil {
		return err
	}
	for _, e := range entries {
		name := path.Base(e.Path)
		rel := path.Join(parent, name)
		switch {
		case store.Hidden(name) || slices.Contains(p.nested, rel):
		case !e.IsDir || e.IsLink && deep:
			// Hadoop would check a new file against the old one's checksum.
			err = p.setAside(rel, path.Join(parent, "."+name+".crc"))
		case !deep:
		case slices.ContainsFunc(p.nested, func(inner string) bool { return strings.HasPrefix(inner, rel+"/") }):
			err = p.setOldAside(rel, true)
		default:
			err = cmp.Or(p.checkUnused(rel, true), p.setAside(rel))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// checkUnused fails if a live job writes to this subdirectory, or below it if deep.
func (p *plan) checkUnused(rel string, deep bool) error {
	entries, err := p.list(rel)
	if err != nil {
		return err
	}
	for _, e := range entries {
		switch name := path.Base(e.Path); {
		case name == result.LockName:
			var lock store.Lock
			if lock, err = p.st.Lock(e.Path); err == nil {
				err = lock.Release()
			} else if errors.Is(err, store.ErrLocked) {
				err = inUse(p.at(rel))
			}
		case deep && e.IsDir:
			err = p.checkUnused(path.Join(rel, name), true)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// checkRoom makes sure that nothing is overwritten unless it was set aside.
func (p *plan) checkRoom() error {
	for _, rel := range p.subdirs {
		old, err := p.find(rel)
		switch {
		case err != nil:
		case p.admit(rel) != nil:
			err = p.admit(rel)
		case old == nil:
			p.newDirs = append(p.newDirs, rel)
		case !old.IsDir || old.IsLink:
			err = p.taken(rel)
		default:
			err = p.checkUnused(rel, false)
		}
		if err != nil {
			return err
		}
	}
	for _, file := range p.files {
		old, err := p.find(file.Path)
		switch {
		case err != nil || old == nil || file.At == p.at(file.Path):
		case p.ifExists == ifExistsReplace && !old.IsDir:
			err = p.setAside(file.Path)
		default:
			err = p.taken(file.Path)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
