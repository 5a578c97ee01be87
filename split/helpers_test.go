package split_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"mrfs/internal/codec"
	"mrfs/internal/testing/testenv"
	"mrfs/split"
	"mrfs/store"
)

func TestMain(m *testing.M) { testenv.RunSeeded(m) }

type fataler interface{ Fatalf(string, ...any) }

func must(t fataler, err error) {
	if err != nil {
		t.Fatalf("%v", err)
	}
}

func writeFile(t fataler, name, data string) string {
	must(t, os.MkdirAll(filepath.Dir(name), 0o755))
	must(t, os.WriteFile(name, []byte(data), 0o644))
	return name
}

// compress makes a stream of each piece, and joins them.
func compress(t fataler, codecName string, pieces ...string) string {
	var out bytes.Buffer
	for _, piece := range pieces {
		w, err := codec.ByName(codecName).NewWriter(&out)
		must(t, err)
		_, err = w.Write([]byte(piece))
		must(t, err)
		must(t, w.Close())
	}
	return out.String()
}

func newPlan(in split.Input, globs ...string) (*split.Plan, error) {
	in.Name = "main"
	for _, glob := range globs {
		in.Paths = append(in.Paths, split.Path{Glob: glob})
	}
	return split.NewPlan(store.Local{}, []split.Input{in})
}

// readAll returns each split's bytes. Size 0 leaves the sizing alone.
func readAll(t fataler, in split.Input, size int64, globs ...string) ([]string, error) {
	if size > 0 {
		in.MinSplit, in.MaxSplit = size, size
	}
	plan, err := newPlan(in, globs...)
	if err != nil {
		return nil, err
	}
	opener := split.NewOpener(store.Local{}, nil)
	var splits []string
	for _, s := range plan.Splits() {
		data, err := readEveryWay(t, opener, s)
		if err != nil {
			if layout, layoutErr := split.NewOpener(store.Local{}, nil).Layout(s); layout != nil {
				t.Fatalf("%s has a layout (%v), but rendering it fails: %v", s.Name, layoutErr, err)
			}
			return nil, err
		}
		splits = append(splits, string(data))
	}
	return splits, nil
}
