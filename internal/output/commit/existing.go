package commit

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
	"syscall"

	"mrfs/internal/output/encode"
	"mrfs/internal/output/result"
	"mrfs/store"
)

// This file is about what a directory held before the job, and what if-exists makes of it.

// checkExisting refuses a directory that the job may not write. It advises only what would be accepted.
func (d *Dir) checkExisting(inputs []string) (err error) {
	d.unfinished, err = d.st.exists(d.at(result.UnfinishedName))
	if err != nil || d.ifExists == Append && !d.unfinished {
		return err
	}
	if d.oldFile, err = d.visibleFile(d.loc); err != nil {
		return err
	}
	if d.ifExists == Replace {
		return d.checkReplace(inputs)
	}
	if d.oldFile == "" {
		return nil
	}
	var ways []string
	// With a file for each key, append would most likely stop at the first key.
	if !d.unfinished && !slices.ContainsFunc(d.outputs, (*encode.Output).Joined) {
		ways = append(ways, Append)
	}
	if d.checkReplace(inputs) == nil {
		ways = append(ways, Replace)
	}
	advice := "write to another directory"
	if len(ways) > 0 {
		advice += ", or use --if-exists " + strings.Join(ways, " or ")
	}
	if !d.unfinished {
		return Refuse(syscall.EEXIST, "%s already holds %s; %s", d.loc, d.oldFile, advice)
	}
	err = Refuse(syscall.EEXIST, "%s already holds %s, from a mount that never committed, so it may be cut short; %s", d.loc, d.oldFile, advice)
	if d.ifExists != Append {
		return err
	}
	d.doomed = d.outputs[0].Wrap(fmt.Errorf("%w; to keep such files, check them and remove %s", err, d.at(result.UnfinishedName)))
	return nil
}

func (d *Dir) checkReplace(inputs []string) error {
	for _, input := range inputs {
		if target, _ := realName(d.st.Store, input); store.Within(input, d.loc) || store.Within(target, d.loc) {
			return fmt.Errorf("will not replace %s, which holds the input %s; write to another directory", d.loc, input)
		}
	}
	if d.oldFile == "" || d.unfinished {
		return nil
	}
	for _, mark := range []string{result.SuccessName, result.ManifestName} {
		if there, err := d.st.exists(d.at(mark)); there || err != nil {
			return err
		}
	}
	return fmt.Errorf("will not replace %s, which no job made (it has no %s); remove it yourself, or write to another directory", d.loc, result.SuccessName)
}

// visibleFile returns the path of the first file below loc that a reader would take, if there is one.
func (d *Dir) visibleFile(loc string) (rel string, err error) {
	entries, err := d.st.List(loc)
	if err != nil {
		return "", err
	}
	for _, e := range entries {
		if store.Hidden(path.Base(e.Path)) || slices.Contains(d.nested, d.rel(e.Path)) {
			continue
		}
		if !isRealDir(e) {
			return d.rel(e.Path), nil
		}
		if found, err := d.visibleFile(e.Path); found != "" || err != nil {
			return found, err
		}
	}
	return "", nil
}

// Listings keeps what directories held when they were first listed. The zero
// value is ready for concurrent use.
type Listings struct {
	byDir sync.Map // location → *func() ([]store.Info, error)
}

func (l *Listings) list(st store.Store, dir string) (entries []store.Info, err error) {
	list := sync.OnceValues(func() ([]store.Info, error) { return st.List(dir) })
	first, _ := l.byDir.LoadOrStore(dir, &list)
	if entries, err = (*first.(*func() ([]store.Info, error)))(); err != nil {
		l.byDir.CompareAndDelete(dir, first)
	}
	return entries, err
}

// listAhead lists those of the directories above paths that exist, several at
// once, where that hides a store's round trips.
func (l *Listings) listAhead(d *Dir, paths []string) error {
	if d.st.traits.Listings <= 1 {
		return nil
	}
	wanted := map[string]bool{}
	for _, rel := range paths {
		for rel = path.Dir(rel); rel != "." && !wanted[d.at(rel)]; rel = path.Dir(rel) {
			wanted[d.at(rel)] = true
		}
	}
	for level := []string{d.loc}; len(level) > 0; {
		below := make([][]string, len(level))
		err := inParallel(d.st.traits, level, func(i int, dir string) error {
			entries, err := l.list(d.st, dir)
			for _, e := range entries {
				if isRealDir(e) && wanted[e.Path] {
					below[i] = append(below[i], e.Path)
				}
			}
			return err
		})
		if err != nil {
			return err
		}
		level = slices.Concat(below...)
	}
	return nil
}

// find returns what was at rel below a directory, or nil.
func (l *Listings) find(d *Dir, rel string) (*store.Info, error) {
	if parent := path.Dir(rel); parent != "." {
		if above, err := l.find(d, parent); above == nil || !isRealDir(*above) {
			return nil, err
		}
	}
	entries, err := l.list(d.st, d.at(path.Dir(rel)))
	return entryNamed(entries, path.Base(rel)), err
}

// entryNamed returns nil if a listing has none.
func entryNamed(entries []store.Info, name string) *store.Info {
	i, found := slices.BinarySearchFunc(entries, name, func(e store.Info, name string) int { return cmp.Compare(path.Base(e.Path), name) })
	if !found {
		return nil
	}
	return &entries[i]
}

// foresee refuses a file's path as soon as it is known, if the commit is sure to.
// It lists each directory once, as there may be a million paths.
func (d *Dir) foresee(rel string, routed bool) error {
	if err := d.Admit(rel); err != nil || d.ifExists != Append {
		return err
	}
	above := "."
	for name := range strings.SplitSeq(rel, "/") {
		entries, err := d.earlier.list(d.st, d.at(above))
		above = path.Join(above, name)
		old := entryNamed(entries, name)
		// A routed file may yet be respelled, to make way for the directory.
		if old == nil || isRealDir(*old) && routed && above == rel {
			return err
		}
		if err := d.checkFits(above, above != rel, old); err != nil {
			return err
		}
	}
	return nil
}
