package split_test

import (
	"errors"
	"math"
	"path/filepath"
	"slices"
	"testing"

	"mrfs/reader"
	"mrfs/split"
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
