package split

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"mrfs/internal/hadoop/globlist"
	"mrfs/internal/output/result"
	"mrfs/store"
)

// A lister finds an input's files by Hadoop's rules.
type lister struct {
	globber
	in               Input
	include, exclude *regexp.Regexp
	warn             func(format string, args ...any)
	recorded         result.Rows
}

// listFiles also gives in the options with which its files were written, if they are a job's result.
func listFiles(st store.Store, in *Input, sifter *sifter, warn func(string, ...any)) ([]*File, error) {
	l := &lister{
		globber: globber{store: st}, in: *in, warn: warn,
		include: regexp.MustCompile(in.Include), exclude: regexp.MustCompile(in.Exclude),
	}
	paths := cutMemberLists(in.Paths)
	matches, members := make([][]store.Info, len(paths)), make([]string, len(paths))
	for i, p := range paths {
		var err error
		p, members[i] = l.cutMembers(p)
		matches[i], err = l.path(p)
		if errors.Is(err, fs.ErrPermission) {
			err = fmt.Errorf("%w; get access to it, or leave it out of the glob", err)
		}
		if err != nil {
			// A glob may match nothing because a job has not finished, which is more to the point.
			return nil, cmp.Or(l.checkResults(nil), err)
		}
	}
	stored := joined(matches)
	if err := l.checkResults(stored); err != nil {
		return nil, err
	}
	in.Reader = readBack(in.Reader, l.recorded)
	matchedAny, hiddenNote := len(stored) > 0, l.hiddenNote()
	l.listings.Clear() // They are a second copy of a list that may be long.
	sifter.dropUnchanged(matches)
	var files []*File
	for i, some := range matches {
		unpacked, err := l.unpack(some, members[i])
		if err != nil {
			return nil, err
		}
		files = append(files, unpacked...)
	}
	if in.Members != "" && len(files) > 0 && !slices.ContainsFunc(files, func(f *File) bool { return f.Member != nil }) {
		warn("%s is no zip or tar archive, so --members does nothing for input %s", files[0].Path, in.Name)
	}
	if len(files) == 0 && (sifter == nil || !matchedAny) {
		warn("input %s has no files, so it has no splits%s", in.Name, hiddenNote)
	}
	if len(in.Paths) > 1 || strings.ContainsAny(in.Paths[0].Glob, ",{") {
		l.warnOfRepeats(files)
	}
	return files, nil
}

// joined is slices.Concat, less the copy where there is only one list.
func joined(lists [][]store.Info) []store.Info {
	if len(lists) == 1 {
		return lists[0]
	}
	return slices.Concat(lists...)
}

func (l *lister) warnOfRepeats(files []*File) {
	seen := make(map[string]bool, len(files))
	for _, file := range files {
		if seen[file.Path] {
			l.warn("%s is matched twice, and is read twice, as in Hadoop", file.Path)
			return
		}
		seen[file.Path] = true
	}
}

func (l *lister) path(p Path) ([]store.Info, error) {
	if p.MayBeLiteral && p.Glob != "" {
		matches, err := l.statTyped(p.Glob)
		if err != nil {
			return nil, err
		}
		if len(matches) > 0 {
			return l.files(p.Glob, matches, false)
		}
	}
	var files [][]store.Info
	for _, glob := range globlist.Cut(p.Glob) {
		some, err := l.glob(glob)
		if err != nil {
			return nil, err
		}
		files = append(files, some)
	}
	return joined(files), nil
}

func (l *lister) glob(glob string) ([]store.Info, error) {
	if glob == "" {
		return nil, OptionError{fmt.Errorf("input %s has an empty path; look for a stray comma or an unset variable", l.in.Name)}
	}
	parser := braceParser{rest: glob}
	patterns, err := parser.sequence(false)
	if err != nil {
		return nil, OptionError{fmt.Errorf("bad glob %s: %w", glob, err)}
	}
	if parser.spaced {
		l.warn("in %s, the space after a comma is part of the name, as in Hadoop", glob)
	}
	var matches []store.Info
	for _, pattern := range patterns {
		if pattern == "" {
			continue
		}
		some, err := l.match(pattern)
		if err != nil {
			return nil, err
		}
		matches = append(matches, some...)
	}
	if !slices.ContainsFunc(patterns, crossesDirectories) {
		return l.files(glob, sortedOnce(matches), false)
	}
	// ** can match a directory and, again, what is in it.
	files, err := l.files(glob, sortedOnce(matches), true)
	return sortedOnce(files), err
}

func crossesDirectories(pattern string) bool { return strings.Contains("/"+pattern+"/", "/**/") }

func sortedOnce(files []store.Info) []store.Info {
	// Among objects, a file and a directory can have one name. Only the file has a version.
	slices.SortFunc(files, func(a, b store.Info) int {
		return cmp.Or(strings.Compare(a.Path, b.Path), strings.Compare(a.Version, b.Version))
	})
	return slices.CompactFunc(files, func(a, b store.Info) bool { return a.Path == b.Path && a.IsDir == b.IsDir })
}

// files turns one glob's matches into the files that they stand for.
func (l *lister) files(glob string, matches []store.Info, crossing bool) ([]store.Info, error) {
	if len(matches) == 0 {
		if _, plain := literal(glob); plain && !strings.Contains(glob, "{") {
			return nil, fmt.Errorf("%s: no such file or directory; check the path", glob)
		}
		return nil, fmt.Errorf("%s matches nothing; check the glob", glob)
	}
	if matches = slices.DeleteFunc(matches, hidden); len(matches) == 0 {
		return nil, fmt.Errorf("%s matches nothing but hidden names, which start with _ or . and are never input; rename or link them", glob)
	}
	files, err := l.forEach(matches, func(match store.Info) ([]store.Info, error) {
		if l.in.Recursive || crossing || !match.IsDir {
			return l.tree(match, nil, walk{followLinks: !crossing})
		}
		entries, err := l.visible(match.Path)
		if err != nil {
			return nil, err
		}
		return l.forEach(entries, l.entry)
	})
	if err != nil {
		return nil, err
	}
	files = slices.DeleteFunc(files, func(f store.Info) bool {
		return l.in.Include != "" && !l.include.MatchString(f.Path) || l.excluded(f.Path)
	})
	if i := slices.IndexFunc(files, func(f store.Info) bool { return f.Irregular }); i >= 0 {
		return nil, fmt.Errorf("%s is a pipe, a device or a broken link, not a regular file; name a pipe outright to read it, or --exclude it", files[i].Path)
	}
	return files, nil
}

func (l *lister) excluded(loc string) bool { return l.in.Exclude != "" && l.exclude.MatchString(loc) }

// entry is what one entry of a matched directory stands for, without recursive.
func (l *lister) entry(entry store.Info) ([]store.Info, error) {
	switch {
	case !entry.IsDir:
		return []store.Info{entry}, nil
	case l.excluded(entry.Path), l.excluded(entry.Path + "/"):
		return nil, nil
	case slices.Contains([]string{"", "auto"}, l.in.Reader.Format), l.in.Reader.Traits().MapFiles:
		// A MapFile is a directory of two SequenceFiles.
		data, _ := l.stat(store.Join(entry.Path, "data"))
		index, _ := l.stat(store.Join(entry.Path, "index"))
		if len(data) > 0 && !data[0].IsDir && (len(index) > 0 || l.in.Reader.Traits().MapFiles) {
			return data, nil
		}
	}
	return nil, fmt.Errorf("%s is a directory inside an input directory; add --recursive, or end the glob in /*", entry.Path)
}
