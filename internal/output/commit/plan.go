package commit

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"mrfs/internal/output/encode"
	"mrfs/internal/output/result"
	"mrfs/store"
)

// A plan is what a commit will do to one directory. Making it changes only the job's work.
type plan struct {
	*Dir
	stage *Stage
	// files are the job's, in path order. notes are the commit's own files that
	// come and go with them, such as the manifest.
	files, notes []*Piece

	aside    []escaped // old entries that make way
	isAside  map[string]bool
	newDirs  []escaped // parents first
	listings Listings
	// earlierManifest is the one that the directory has now.
	earlierManifest result.Manifest
}

// plan stages all that is still missing, and gives each file its path.
func (d *Dir) plan(ctx context.Context, c Content) (*plan, error) {
	p, err := d.planWith(ctx, c, nil)
	if err != nil {
		return nil, err
	}
	// An upload cannot follow its file to another name, so the packs are joined again.
	respelled := map[string]string{}
	for _, file := range p.files {
		if file.Upload != nil && file.Upload.Path != d.at(file.Path) {
			respelled[d.rel(file.Upload.Path)] = file.Path
		}
	}
	if len(respelled) == 0 {
		return p, nil
	}
	return d.planWith(ctx, c, respelled)
}

func (d *Dir) planWith(ctx context.Context, c Content, respelled map[string]string) (p *plan, err error) {
	p = &plan{Dir: d, isAside: map[string]bool{}}
	if err := d.lock.Check(); err != nil {
		return nil, err
	}
	if p.stage, err = d.newStage(commitName, d.Stage.tmp); err != nil {
		return nil, err
	}
	p.stage.respelled = respelled
	if p.files, err = d.join(ctx, p.stage, c.Pieces); err != nil {
		return nil, err
	}
	if p.earlierManifest, err = result.ReadManifest(p.st, p.loc); err != nil {
		return nil, err
	}
	return p, steps(
		p.listAhead,
		// An old _SUCCESS is the first thing to go.
		func() error { return p.setAside(result.SuccessName, result.UnfinishedName) },
		p.setReplacedAside,
		p.setOldSkippedAside,
		func() error { return p.name(append(p.skippedDir(c), c.Subdirs[d]...)) },
		func() error { return p.noteSkipped(c) },
		func() error { return p.noteReceipt(c) },
		func() error { return p.noteLedger(c.Ledger) },
		func() error { return p.noteManifest(c.Manifest) },
		func() error { return d.st.putBytes(d.work.stagedSuccess(), nil) })
}

// listAhead lists the directories that the plan is likely to look into.
func (p *plan) listAhead() error {
	var paths []string
	for _, file := range p.files {
		paths = append(paths, file.Path)
	}
	for _, file := range p.earlierManifest.Files {
		paths = append(paths, file.ExactPath())
	}
	return p.listings.listAhead(p.Dir, paths)
}

// name takes the directories first, so that no file has to give way to one later.
func (p *plan) name(subdirs []string) error {
	names := newNamer(p.Dir, p)
	for _, file := range p.files {
		subdirs = append(subdirs, path.Dir(file.Path))
	}
	for _, rel := range subdirs {
		if err := names.need(rel); err != nil {
			return err
		}
	}
	for i, file := range p.files {
		planned := *file // a commit that fails must leave the job's pieces as they were
		p.files[i] = &planned
		p.work.pub.stamp(&planned)
		if err := names.place(&planned, file.Path, nil); err != nil {
			return err
		}
	}
	slices.SortFunc(p.files, func(a, b *Piece) int { return cmp.Compare(a.Path, b.Path) })
	for rel := range names.subdirs {
		if err := p.checkUnused(rel, false); err != nil {
			return err
		}
	}
	return nil
}

func (p *plan) move(*Piece, string) error { return nil }

func (p *plan) mkdir(rel string) error {
	p.newDirs = append(p.newDirs, escaped(rel))
	return nil
}

// note stages a file of the commit's own, in the place of any old one. It shows
// if and when the job's files do. Its name must be one that [result.Reserved] knows.
func (p *plan) note(name string, data []byte) (err error) {
	note := &Piece{Path: name, At: store.Join(p.stage.loc, name)}
	p.notes = append(p.notes, note)
	note.Size, err = p.stage.put(note.At, p.at(name), writing(data))
	p.work.pub.stamp(note)
	return cmp.Or(err, p.setAside(name))
}

func (p *plan) noteReceipt(c Content) error {
	if c.Receipt == nil {
		return nil
	}
	return p.note(result.ReceiptPrefix+p.work.JobID, c.Receipt)
}

// keptAll returns a warning if a routed replace is about to do nothing, which its user will hardly expect.
func (p *plan) keptAll() string {
	if p.ifExists != Replace || p.oldFile == "" || slices.ContainsFunc(p.files, func(file *Piece) bool { return file.Routed }) {
		return ""
	}
	if old, _ := p.find(p.oldFile); old == nil || !slices.ContainsFunc(p.outputs, (*encode.Output).Routed) {
		return ""
	}
	return "no record was routed to " + p.loc + ", so its old files stay, such as " + p.oldFile + ": with a route, replace clears only the directories that it writes to"
}

// noteManifest lists the job's files, and those of earlier jobs that stay.
func (p *plan) noteManifest(m result.Manifest) (err error) {
	for _, file := range p.files {
		listed := result.NewFile("", file.Path, file.Size)
		if p.ifExists == Append {
			listed.AppendedBy = m.Fingerprint
		}
		m.Files = append(m.Files, listed)
	}
	for _, file := range p.earlierManifest.Files {
		info, err := p.find(file.ExactPath())
		if err != nil {
			return err
		}
		if info != nil && !info.IsDir {
			file.Size = info.Size
			m.Files = append(m.Files, file)
		}
	}
	someStay := slices.ContainsFunc(m.Files[len(p.files):], func(file result.File) bool { return file.Size > 0 })
	if m.Rows, err = p.rows(p.earlierManifest.Rows, someStay); err != nil {
		return err
	}
	data, err := m.Encode()
	if err != nil {
		return err
	}
	return p.note(result.ManifestName, data)
}

// durable lists what must survive a crash before the journal is written.
func (p *plan) durable() []string {
	locs := []string{p.work.stagedSuccess(), p.stage.loc, p.Stage.loc, p.work.at(), store.Dir(p.work.at()), p.loc}
	for loc := p.loc; p.created != "" && store.Within(loc, p.created); loc = store.Dir(loc) {
		locs = append(locs, store.Dir(loc))
	}
	for rel := range p.shown.subdirs {
		locs = append(locs, p.at(rel))
	}
	for _, file := range slices.Concat(p.files, p.notes) {
		locs = append(locs, file.At)
	}
	return locs
}

func (p *plan) journal(all []*Dir) *journal {
	j := &journal{Version: journalVersion, Index: slices.Index(all, p.Dir), Aside: p.aside, Made: p.newDirs, work: p.work, lock: p.lock}
	for _, d := range all {
		j.Dirs = append(j.Dirs, escaped(d.loc))
	}
	for _, file := range slices.Concat(p.files, p.notes) {
		if file.At != p.at(file.Path) {
			j.Moves = append(j.Moves, [2]escaped{escaped(p.rel(file.At)), escaped(file.Path)})
		}
	}
	return j
}

// list returns what a directory holds, unless it is missing or set aside.
func (p *plan) list(rel string) ([]store.Info, error) {
	if rel != "." {
		if info, err := p.find(rel); err != nil || info == nil || !isRealDir(*info) {
			return nil, err
		}
	}
	return p.listings.list(p.st, p.at(rel))
}

// find returns what is at rel and will stay there, or nil.
func (p *plan) find(rel string) (*store.Info, error) {
	entries, err := p.list(path.Dir(rel))
	if p.isAside[rel] {
		return nil, err
	}
	return entryNamed(entries, path.Base(rel)), err
}

func (p *plan) setAside(rels ...string) error {
	for _, rel := range rels {
		info, err := p.find(rel)
		if err != nil {
			return err
		}
		if info != nil {
			p.aside, p.isAside[rel] = append(p.aside, escaped(rel)), true
		}
	}
	return nil
}

func (p *plan) setReplacedAside() error {
	if p.ifExists != Replace {
		return nil
	}
	if err := p.setVisibleAside(); err != nil {
		return err
	}
	for _, file := range p.files { // a hidden old file goes only if a new one needs its name
		old, err := p.find(file.Path)
		if old != nil && !old.IsDir {
			err = p.setAside(file.Path)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *plan) setVisibleAside() error {
	// What a dead mount left is no result, so none of it may stay under a _SUCCESS.
	if p.unfinished || !slices.ContainsFunc(p.outputs, (*encode.Output).Routed) {
		return p.setOldAside(".", true)
	}
	written := map[string]bool{}
	for _, file := range p.files {
		written[path.Dir(file.Path)] = true
	}
	// An output with no route replaces its old files even with nothing.
	if slices.ContainsFunc(p.outputs, func(o *encode.Output) bool { return !o.Routed() }) {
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
			lock, err = p.st.Lock(e.Path)
			if err == nil {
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
