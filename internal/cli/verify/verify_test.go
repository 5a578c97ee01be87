package verify_test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"mrfs/internal/cli/verify"
	"mrfs/internal/testing/conformance"
	"mrfs/reader"
	"mrfs/split"
	"mrfs/store"
)

type tally struct{ bytes, splits atomic.Int64 }

func (t *tally) Compared(n int) { t.bytes.Add(int64(n)) }

func (t *tally) SplitDone() { t.splits.Add(1) }

func planOf(t *testing.T, in split.Input, files ...string) *split.InputPlan {
	t.Helper()
	dir := t.TempDir()
	for i, data := range files {
		if err := os.WriteFile(filepath.Join(dir, fmt.Sprint(i)), []byte(data), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	in.Name, in.Paths = "main", []split.Path{{Glob: dir, MayBeLiteral: true}}
	plan, err := split.NewPlan(store.Local{}, []split.Input{in})
	if err != nil {
		t.Fatal(err)
	}
	return plan.Inputs[0]
}

func check(in *split.InputPlan) (verify.Counts, error) {
	return verify.Input(split.NewOpener(store.Local{}, nil), in, &tally{})
}

func TestCountsAtEverySplitSize(t *testing.T) {
	for size := range int64(20) {
		for _, combine := range []bool{false, true} {
			in := planOf(t, split.Input{MaxSplit: size + 1, Combine: combine, Reader: reader.Options{Format: "csv", Header: "repeat"}},
				"", "h\n\"a\nb\"\nc", "", "\ufeffh\r\nd\r\n", "h\n", "")
			var seen tally
			got, err := verify.Input(split.NewOpener(store.Local{}, nil), in, &seen)
			if err != nil || got != (verify.Counts{Records: 3, Bytes: 10}) || seen.bytes.Load() != 10 || seen.splits.Load() != int64(len(in.Splits)) {
				t.Errorf("size %d, combine %t: %+v, %v", size+1, combine, got, err)
			}
		}
	}
}

func TestHadoopsCasesHaveNoDifference(t *testing.T) {
	t.Chdir(conformance.DataDir())
	for _, c := range conformance.Cases(t) {
		plan, err := split.NewPlan(store.Local{}, []split.Input{c.Input(t)})
		if err != nil || plan.Inputs[0].StoredSize() > 4<<10 {
			continue // large ones add only time
		}
		if _, err := check(plan.Inputs[0]); err != nil && (errors.Is(err, verify.ErrDiffers) ||
			split.NewOpener(store.Local{}, nil).Cat(io.Discard, plan.Splits()) == nil) {
			t.Errorf("%s: %v", c.Name, err)
		}
	}
}

// cutAt gives a plan of two splits a faulty rule: that a record starts at this offset.
func cutAt(offset int64) func(*split.InputPlan) {
	return func(in *split.InputPlan) {
		first, second := &in.Splits[0].Parts[0], &in.Splits[1].Parts[0]
		first.From, first.Until = &reader.Mark{}, offset
		second.From, second.Until = &reader.Mark{Offset: offset}, second.File.Size
	}
}

func TestAFaultyBoundaryRuleIsFound(t *testing.T) {
	type plan = *split.InputPlan
	const lines = "aa\nbb\ncc\ndd\n"
	for _, c := range []struct {
		rule    string
		options reader.Options
		files   []string
		apply   func(plan)
		want    string
	}{
		{"the line on a cut goes to both", reader.Options{}, []string{lines},
			func(in plan) { in.Splits[1].Parts[0].Start-- }, "split-00001, from offset 5"},
		{"the line on a cut goes to neither", reader.Options{}, []string{lines},
			func(in plan) { in.Splits[0].Parts[0].End-- }, "goes wrong at its byte 0"},
		{"the last line is lost", reader.Options{}, []string{lines},
			func(in plan) { in.Splits[1].Parts[0].End = 7 }, "stop short"},
		{"a file is left out", reader.Options{}, []string{"a\n", "b\n", "c\n"},
			func(in plan) { in.Splits = slices.Delete(in.Splits, 1, 2) }, "stop short"},
		{"a split comes twice", reader.Options{}, []string{"a\n"},
			func(in plan) { in.Splits = append(in.Splits, in.Splits[0]) }, "goes wrong at its byte 0"},
		{"any byte starts a line", reader.Options{}, []string{lines}, cutAt(4), "goes wrong at its byte 4"},
		{"any line starts a CSV row", reader.Options{Format: "csv"}, []string{"1,\"a\n2,b\"\n3\n"}, cutAt(5), "goes wrong at its byte 5"},
		{"any line starts a record, and the bytes agree", reader.Options{RecordStart: "^E"}, []string{"E1\n at\nE2\n"},
			func(in plan) {
				in.Splits[0].Input, in.Splits[0].Reader = "lines", &reader.Options{Format: "text"}
				cutAt(3)(in)
			}, "hold 3 records, not 2"},
	} {
		in := planOf(t, split.Input{MaxSplit: 6, Reader: c.options}, c.files...)
		if _, err := check(in); err != nil {
			t.Fatalf("%s: before the fault: %v", c.rule, err)
		}
		c.apply(in)
		if _, err := check(in); !errors.Is(err, verify.ErrDiffers) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.rule, err, c.want)
		}
	}
}
