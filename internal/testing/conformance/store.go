package conformance

import (
	"bytes"
	"cmp"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"

	"mrfs/internal/testing/storetest"
	"mrfs/split"
	"mrfs/store"
)

// ReadSplits plans an input and reads all of it.
func ReadSplits(st store.Store, in split.Input) ([]Split, error) {
	plan, err := split.NewPlan(st, []split.Input{in})
	if err != nil {
		return nil, err
	}
	opener := split.NewOpener(st, nil)
	var splits []Split
	for _, s := range plan.Splits() {
		description, err := opener.Measure(s)
		if err != nil {
			return nil, err
		}
		var data bytes.Buffer
		if err := opener.Write(&data, s); err != nil {
			return nil, err
		}
		splits = append(splits, Split{Description: description, Data: data.Bytes()})
	}
	return splits, nil
}

// under puts dir before each glob of a comma-separated list.
func under(dir, globs string) string {
	var result strings.Builder
	result.WriteString(dir + "/")
	depth := 0
	for _, c := range globs {
		result.WriteRune(c)
		if depth += map[rune]int{'{': 1, '}': -1}[c]; c == ',' && depth == 0 {
			result.WriteString(dir + "/")
		}
	}
	return result.String()
}

// CheckStore copies the cases whose paths start with one of the prefixes into a store, and runs them there.
func CheckStore(f storetest.Fixture, prefixes ...string) {
	wanted := func(path string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(path, prefix) })
	}
	data := os.DirFS(DataDir())
	f.Must(fs.WalkDir(data, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !wanted(name) {
			return err
		}
		if entry.IsDir() {
			return f.Store.Mkdir(f.At("data/" + name))
		}
		content, err := fs.ReadFile(data, name)
		f.Put("data/"+name, content)
		return err
	}))
	for _, c := range Cases(f) {
		if !wanted(c.Paths) {
			continue
		}
		f.Run(c.Name, func(t *testing.T) {
			c.Check(t, func(key string) ([]Split, error) {
				in := c.Input(t)
				in.Paths[0].Glob, in.Reader.Key = under(f.At("data"), c.Paths), key
				in.BlockSize = cmp.Or(in.BlockSize, 128<<20) // as recorded, though the copies' blocks are small
				return ReadSplits(f.Store, in)
			})
		})
	}
}
