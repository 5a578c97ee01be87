package split

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/sync/errgroup"

	"mrfs/store"
)

// A globber matches patterns a component at a time, so that it lists only the
// directories that a wildcard stands in.
type globber struct {
	store    store.Store
	listings sync.Map // listing → func() ([]store.Info, error)
	// lacking holds the directories in which a name was sought and not found.
	lacking sync.Map
}

type listing struct{ dir, prefix string }

// list returns at least the entries whose names start with prefix.
func (g *globber) list(dir, prefix string) ([]store.Info, error) {
	list := func() ([]store.Info, error) { return g.store.List(dir) }
	if lister, ok := store.As[store.PrefixLister](g.store, dir); ok {
		list = func() ([]store.Info, error) { return lister.ListPrefix(dir, prefix) }
	} else {
		prefix = ""
	}
	once, _ := g.listings.LoadOrStore(listing{dir, prefix}, sync.OnceValues(list))
	return once.(func() ([]store.Info, error))()
}

// stat gives nothing for a name that does not exist.
func (g *globber) stat(loc string) ([]store.Info, error) {
	info, err := g.store.Stat(loc)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ENAMETOOLONG) {
		g.lacking.Store(store.Dir(loc), nil)
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return []store.Info{info}, nil
}

// statTyped is stat for a name as a user typed it.
func (g *globber) statTyped(typed string) ([]store.Info, error) {
	loc, err := g.store.Resolve(typed)
	if err != nil {
		return nil, OptionError{err}
	}
	return g.stat(loc)
}

// match returns what a pattern without braces matches, hidden names included.
func (g *globber) match(pattern string) ([]store.Info, error) {
	root, rest := store.Cut(pattern)
	components := strings.SplitAfter(rest, "/")
	for len(components) > 0 {
		name, ok := literal(components[0])
		if !ok {
			break
		}
		root, components = root+name, components[1:]
	}
	matches, err := g.statTyped(root)
	for _, component := range components {
		if component = strings.TrimSuffix(component, "/"); component != "" && err == nil {
			matches, err = g.forEach(matches, func(dir store.Info) ([]store.Info, error) { return g.step(dir, component) })
		}
	}
	return matches, err
}

func (g *globber) step(dir store.Info, component string) ([]store.Info, error) {
	if !dir.IsDir {
		return nil, nil
	}
	if name, ok := literal(component); ok {
		return g.stat(store.Join(dir.Path, name))
	}
	if component == "**" {
		return g.tree(dir, nil, walk{directories: true})
	}
	prefix := component[:strings.IndexAny(component, `*?[\`)]
	entries, err := g.list(dir.Path, prefix)
	var matches []store.Info
	for _, entry := range entries {
		if doublestar.MatchUnvalidated(component, path.Base(entry.Path)) {
			matches = append(matches, entry)
		}
	}
	return matches, err
}

type walk struct {
	// directories are found instead of files.
	directories bool
	// followLinks enters linked directories, as Hadoop does and ** does not.
	followLinks bool
}

// tree returns what is visible at and below root.
func (g *globber) tree(root store.Info, ancestors []store.Info, how walk) ([]store.Info, error) {
	var found []store.Info
	if root.IsLink && root.IsDir && len(ancestors) > 0 && (!how.followLinks || slices.ContainsFunc(ancestors, root.SameFile)) {
		return nil, nil
	}
	if root.IsDir == how.directories {
		found = append(found, root)
	}
	if !root.IsDir {
		return found, nil
	}
	entries, err := g.visible(root.Path)
	if err != nil {
		return nil, err
	}
	ancestors = append(slices.Clip(ancestors), root)
	below, err := g.forEach(entries, func(entry store.Info) ([]store.Info, error) { return g.tree(entry, ancestors, how) })
	return append(found, below...), err
}

func (g *globber) visible(dir string) ([]store.Info, error) {
	entries, err := g.list(dir, "")
	return slices.DeleteFunc(slices.Clone(entries), hidden), err
}

func hidden(info store.Info) bool { return store.Hidden(path.Base(info.Path)) }

// forEach joins what expand gives for each entry, in order. Directories are expanded
// in parallel where that hides a store's round trips.
func (g *globber) forEach(entries []store.Info, expand func(store.Info) ([]store.Info, error)) ([]store.Info, error) {
	results, errs := make([][]store.Info, len(entries)), make([]error, len(entries))
	atOnce := 1
	if len(entries) > 0 {
		atOnce = max(1, store.TraitsOf(g.store, entries[0].Path).Listings)
	}
	var group errgroup.Group
	group.SetLimit(atOnce)
	for i, entry := range entries {
		work := func() error {
			results[i], errs[i] = expand(entry)
			return nil
		}
		if entry.IsDir && atOnce > 1 {
			group.Go(work)
		} else {
			_ = work()
		}
	}
	_ = group.Wait()
	for _, err := range errs {
		if err != nil {
			return nil, err
		}
	}
	return joined(results), nil
}
