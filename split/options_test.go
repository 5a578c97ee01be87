package split_test

import (
	"errors"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"mrfs/reader"
	"mrfs/split"
	"mrfs/store"
)

func TestOptionWrongForDetectedFormat(t *testing.T) {
	name := writeFile(t, filepath.Join(t.TempDir(), "a.csv"), "a,b\n")
	_, err := newPlan(split.Input{Reader: reader.Options{Separator: `"`}}, name)
	if !errors.As(err, new(split.OptionError)) {
		t.Errorf("got %v, want an OptionError", err)
	}
}

func TestLargestMaxRecord(t *testing.T) {
	name := writeFile(t, filepath.Join(t.TempDir(), "a"), "\ufeffabc")
	got, err := readAll(t, split.Input{Reader: reader.Options{MaxRecord: math.MaxInt64}}, 0, name)
	if want := []string{"abc\n"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestSplitsWithOtherOptionsShareNoReader(t *testing.T) {
	name := writeFile(t, filepath.Join(t.TempDir(), "a"), "k\tv\n")
	plan, err := newPlan(split.Input{Reader: reader.Options{Format: "kv"}}, name)
	must(t, err)
	keyed := plan.Splits()[0]
	bare, options := keyed, *keyed.Reader
	options.NoKey, bare.Reader = true, &options
	var got strings.Builder
	must(t, split.NewOpener(store.Local{}, nil).Cat(&got, []split.Split{keyed, bare, keyed}))
	if want := "k\tv\nv\nk\tv\n"; got.String() != want {
		t.Errorf("got %q, want %q", got.String(), want)
	}
}

func TestPlanTellsItsGuesses(t *testing.T) {
	for name, want := range map[string][]string{
		"a.fq":  {"4 lines a record, by the extension .fq"},
		"a.txt": nil,
	} {
		plan, err := newPlan(split.Input{}, writeFile(t, filepath.Join(t.TempDir(), name), "@a\nA\n+\nI\n"))
		must(t, err)
		if got := plan.Inputs[0].Guesses; !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}
