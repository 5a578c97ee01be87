package hdfs

import (
	"bytes"
	"cmp"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"

	"mrfs/internal/testing/conformance"
	"mrfs/internal/testing/hadooptest"
	"mrfs/internal/testing/storetest"
	"mrfs/split"
)

func readSplits(f fixture, in split.Input) ([]conformance.Split, error) {
	plan, err := split.NewPlan(f.Store, []split.Input{in})
	if err != nil {
		return nil, err
	}
	opener := split.NewOpener(f.Store, nil)
	var splits []conformance.Split
	for _, s := range plan.Splits() {
		description, err := opener.Measure(s)
		if err != nil {
			return nil, err
		}
		var data bytes.Buffer
		if err := opener.Write(&data, s); err != nil {
			return nil, err
		}
		splits = append(splits, conformance.Split{Description: description, Data: data.Bytes()})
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

func TestConformance(t *testing.T) { checkConformance(t, "combine", "fixed", "kv", "whole") }

func TestSlowConformance(t *testing.T) {
	hadooptest.Slow(t)
	checkConformance(t, "")
}

// checkConformance runs the cases whose paths start with one of the prefixes.
func checkConformance(t *testing.T, prefixes ...string) {
	f := newFixture(t)
	wanted := func(path string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(path, prefix) })
	}
	data := os.DirFS(conformance.DataDir())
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
	for _, c := range conformance.Cases(t) {
		if !wanted(c.Paths) {
			continue
		}
		t.Run(c.Name, func(t *testing.T) {
			c.Check(t, func(key string) ([]conformance.Split, error) {
				in := c.Input(t)
				in.Paths[0].Glob, in.Reader.Key = under(f.At("data"), c.Paths), key
				in.BlockSize = cmp.Or(in.BlockSize, 128<<20) // as recorded, though the copies' blocks are small
				return readSplits(f, in)
			})
		})
	}
}

// The NameNode's length for an open log ends at a block, and so in the middle of a line.
func TestLogThatIsBeingWritten(t *testing.T) {
	f := newFixture(t)
	const line = "one whole line\n"
	log, err := f.library().CreateFile(f.path+"/log", 2, testBlock, 0o644)
	f.Must(err)
	defer log.Close()
	f.Must(storetest.Second(log.Write(bytes.Repeat([]byte(line), 10_000))))
	f.Must(log.Sync())

	splits, err := readSplits(f, split.Input{Name: "main", Paths: []split.Path{{Glob: f.At("log")}}})
	f.Must(err)
	var got []byte
	for _, s := range splits {
		got = append(got, s.Data...)
	}
	if string(got) != strings.Repeat(line, 2*testBlock/len(line)) {
		t.Errorf("got %d bytes that end in %q", len(got), got[max(0, len(got)-30):])
	}
}
