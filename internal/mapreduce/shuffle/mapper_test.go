package shuffle

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
)

func numbered(n int) string {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, "k%d\t%d\n", i*7919%n, i)
	}
	return b.String()
}

func TestValidate(t *testing.T) {
	for want, o := range map[string]Options{
		"--reducers must be from 1 to": {Reducers: MaxReducers + 1},
		"--key-fields":                 {KeyFields: -1},
		"--memory":                     {Memory: -1},
		`"0" is not a field`:           {Sort: "0"},
		`"2x" is not a field`:          {Sort: "1,2x"},
		`"" is not a field`:            {Sort: "1,"},
		`no built-in reducer ":avg"`:   {Reduce: ":avg"},
		`reducer ":aggregate"`:         {Reduce: Aggregate},
		"combines by itself":           {Combiner: Sum},
		"pipe them to sort":            {Reduce: Count, Sort: "2nr"},
		`"-k0" is not of the form`:     {Streaming: &Streaming{CompareOptions: "-k0"}},
		"keypartitioner.options":       {Streaming: &Streaming{KeyPartitioner: true, PartitionOptions: "-k1,x"}},
	} {
		if err := o.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", o, err, want)
		}
	}
	if err := (Options{Reduce: ": ; cat", Sort: "1, 2rn"}).Validate(); err != nil {
		t.Error(err)
	}
}

func TestCombinerMayChangeKeysAndOrder(t *testing.T) {
	calls := 0
	shout := func(in io.Reader, out io.Writer) error {
		calls++
		b, err := io.ReadAll(in)
		lines := strings.Split(strings.TrimSuffix(strings.ToUpper(string(b)), "\n"), "\n")
		if !slices.IsSorted(lines) {
			t.Error("the combiner's input is not sorted")
		}
		slices.Reverse(lines)
		_, _ = io.WriteString(out, strings.Join(lines, "\n")) // the last line is unfinished
		return err
	}
	o, input := Options{Reducers: 3, Memory: 1}, numbered(20_000)
	got, err := tryShuffle(t, o, shout, input, "")
	if err != nil || calls < 2 || !slices.Equal(got, shuffle(t, o, strings.ToUpper(input))) {
		t.Errorf("wrong result after %d calls: %v", calls, err)
	}
}

func TestCombinerThatStopsEarly(t *testing.T) {
	o, input := Options{}, numbered(50_000)
	got, err := tryShuffle(t, o, func(in io.Reader, out io.Writer) error { _, err := io.CopyN(out, in, 5); return err }, input)
	if err != nil || got[0] != "k0\t0\n" {
		t.Errorf("got %q, %v", got, err)
	}
	failure := errors.New("exit 3")
	if _, err := tryShuffle(t, o, func(io.Reader, io.Writer) error { return failure }, input); !errors.Is(err, failure) {
		t.Errorf("got %v, want the combiner's error", err)
	}
}

type fullWriter struct{ room int }

var errFull = errors.New("full")

func (w *fullWriter) Write(p []byte) (int, error) {
	if w.room -= len(p); w.room < 0 {
		return 0, errFull
	}
	return len(p), nil
}

func TestWriteErrorsAreNotLost(t *testing.T) {
	o, input := Options{Memory: 1}, numbered(30_000)
	file, err := mapFile(o, nil, input)
	if err != nil {
		t.Fatal(err)
	}
	for _, room := range []int{0, len(input) / 2, len(input) - 1} {
		m, err := NewMapper(&fullWriter{room}, o, 1, nil)
		if err != nil {
			t.Fatal(err)
		}
		_, _ = m.ReadFrom(strings.NewReader(input))
		if err := m.Close(); !errors.Is(err, errFull) {
			t.Errorf("Close with room for %d: %v", room, err)
		}
		if _, err := Merge(t.Context(), &fullWriter{room}, o, 0, []File{memoryFile(file)}, 1, t.TempDir()); !errors.Is(err, errFull) {
			t.Errorf("Merge with room for %d: %v", room, err)
		}
	}
}

func TestRepeatsAreStoredOnce(t *testing.T) {
	o, input := Options{Memory: 1}, strings.Repeat("the\nof\t1\n\n", 100_000)
	file, err := mapFile(o, nil, input)
	if err != nil || len(file) > 200 {
		t.Errorf("a map file of %d bytes, %v", len(file), err)
	}
	if shuffle(t, o, input)[0] != strings.Repeat("\n", 100_000)+strings.Repeat("of\t1\n", 100_000)+strings.Repeat("the\n", 100_000) {
		t.Error("the repeats did not come back")
	}
}

func TestNoAllocationPerRecord(t *testing.T) {
	const records = 30_000
	input := []byte(numbered(records))
	for _, o := range []Options{{}, {Sort: "1,2nr", Reducers: 2}, {Reduce: Sum}, {Streaming: &Streaming{CompareOptions: "-k1.2n"}}} {
		allocations := testing.AllocsPerRun(1, func() {
			var file bytes.Buffer
			m, err := NewMapper(&file, o, 1<<20, nil)
			if err != nil {
				t.Fatal(err)
			}
			_, _ = m.Write(input)
			if err := m.Close(); err != nil || m.Records() != records {
				t.Fatal(m.Records(), err)
			}
			if _, err := Merge(t.Context(), io.Discard, o, 0, []File{memoryFile(file.Bytes())}, 1<<20, ""); err != nil {
				t.Fatal(err)
			}
		})
		if allocations > records/100 {
			t.Errorf("%+v: %v allocations", o, allocations)
		}
	}
}
