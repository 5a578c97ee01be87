package split

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"mrfs/internal/output/result"
	"mrfs/store"
)

// This file is about inputs that are other jobs' results. It costs nothing for a
// directory that the globs have listed, and a few calls for each other one above the files.

// dirsAtOnce hides a remote store's round trips.
const dirsAtOnce = 16

// checkResults refuses a directory that a job has begun and not committed, and warns
// if a result is no longer what its manifest says. It is called when all is listed.
func (l *lister) checkResults(files []store.Info) error {
	// A directory is searched if its want of files would go unnoticed. The others lie
	// above the input, and matter only if a job has shown some of its files there.
	searched := map[string]bool{}
	for key := range l.listings.Range {
		searched[key.(listing).dir] = true
	}
	for dir := range l.lacking.Range {
		searched[dir.(string)] = true
	}
	addParents := func(loc string) {
		for dir := store.Dir(loc); dir != loc; loc, dir = dir, store.Dir(dir) {
			if _, known := searched[dir]; known {
				return
			}
			searched[dir] = false
		}
	}
	for _, dir := range slices.Collect(maps.Keys(searched)) {
		addParents(dir)
	}
	for _, file := range files {
		addParents(file.Path)
	}

	dirs := slices.Sorted(maps.Keys(searched))
	progress, manifests := make([]result.Progress, len(dirs)), make([]result.Manifest, len(dirs))
	var group errgroup.Group
	group.SetLimit(dirsAtOnce)
	for i, dir := range dirs {
		group.Go(func() error {
			has := func(name string) bool { return l.has(dir, name) }
			progress[i] = result.ProgressIn(l.store, dir, has)
			if progress[i] == result.Settled && has(result.ManifestName) {
				manifests[i], _ = result.ReadManifest(l.store, dir) // the files may be readable all the same
			}
			return nil
		})
	}
	_ = group.Wait()

	for i, dir := range dirs {
		unfinished := progress[i] == result.Partial || progress[i] == result.Begun && searched[dir] && !l.passesOver(dir)
		if unfinished && !l.in.AllowUnfinished && !l.excluded(dir) && !l.excluded(dir+"/") {
			return fmt.Errorf("%s is unfinished: an mrfs job began it and has not committed; run that job to its end, or add --allow-unfinished", dir)
		}
	}
	l.warnOfDamage(dirs, manifests, files)
	l.recorded = recordedRows(dirs, manifests, files)
	return nil
}

// passesOver reports whether dir is where the job itself writes. A glob may well cross that.
func (l *lister) passesOver(dir string) bool { return slices.Contains(l.in.Outputs, dir) }

// listed tells if a name is in a directory, where a glob's listing has shown that.
func (g *globber) listed(dir, name string) (found, known bool) {
	for n := range len(name) + 1 {
		if _, ok := g.listings.Load(listing{dir, name[:n]}); ok {
			entries, err := g.list(dir, name[:n])
			_, found = slices.BinarySearchFunc(entries, name, func(e store.Info, name string) int { return strings.Compare(path.Base(e.Path), name) })
			return found, err == nil
		}
	}
	return false, false
}

func (g *globber) has(dir, name string) bool {
	if found, known := g.listed(dir, name); known {
		return found
	}
	_, err := g.store.Stat(store.Join(dir, name))
	return err == nil
}

// warnOfDamage compares each directory's manifest with what the globs have seen. It
// asks the store nothing, so it is silent on the parts of a result that are not read.
func (l *lister) warnOfDamage(dirs []string, manifests []result.Manifest, files []store.Info) {
	var sizes map[string]int64
	var faults []string
	for i, m := range manifests {
		if sizes == nil && len(m.Files) > 0 {
			sizes = make(map[string]int64, len(files))
			for _, file := range files {
				sizes[file.Path] = file.Size
			}
		}
		for _, file := range m.Files {
			loc := store.Join(dirs[i], file.ExactPath())
			switch size, read := sizes[loc]; {
			case read && size != file.Size:
				faults = append(faults, fmt.Sprintf("%s has %d bytes, but the job that made it wrote %d", loc, size, file.Size))
			case !read && l.seenMissing(dirs[i], loc):
				faults = append(faults, loc+" is missing, though its directory's manifest lists it")
			}
		}
	}
	if len(faults) > 1 {
		faults[0] += fmt.Sprintf(" (and %d more differ from their manifest)", len(faults)-1)
	}
	if len(faults) > 0 {
		l.warn("%s; run that job again, or remove its %s if the change is meant", faults[0], result.ManifestName)
	}
}

// seenMissing reports whether a listing shows that there is nothing at loc, which lies below top.
func (g *globber) seenMissing(top, loc string) bool {
	for ; len(loc) > len(top); loc = store.Dir(loc) {
		if found, known := g.listed(store.Dir(loc), path.Base(loc)); known {
			return !found
		}
	}
	return false
}

// hiddenNote names a few of the hidden entries in the directories that were listed.
func (g *globber) hiddenNote() string {
	const most = 5
	var names []string
	for key := range g.listings.Range {
		entries, _ := g.list(key.(listing).dir, key.(listing).prefix)
		for _, entry := range entries {
			if hidden(entry) {
				names = append(names, path.Base(entry.Path))
			}
		}
	}
	if len(names) == 0 {
		return ""
	}
	slices.Sort(names)
	names = slices.Compact(names)
	// The commit's own names are the least likely to be what the user meant.
	own := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !result.Reserved(name) })
	names = append(slices.DeleteFunc(names, result.Reserved), own...)
	if len(names) > most {
		names = append(names[:most], fmt.Sprint(len(names)-most, " more"))
	}
	return "; passed over as hidden, since they start with _ or a dot: " + strings.Join(names, ", ")
}
