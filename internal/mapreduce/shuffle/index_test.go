package shuffle

import (
	"os"
	"strings"
	"testing"
)

func TestEmptyPartitionsCostNothing(t *testing.T) {
	o, input := Options{Reducers: MaxReducers}, numbered(1000)
	file, err := mapFile(o, nil, input)
	if err != nil || len(file) > 3*len(input) {
		t.Fatalf("%d bytes give a map file of %d: %v", len(input), len(file), err)
	}
	l, _ := newLayout(o)
	want := map[int]string{}
	for line := range strings.Lines(input) {
		key, _, _ := strings.Cut(line, "\t")
		p := int(l.partition([]byte(key)))
		want[p] += line
		want[(p+1)%MaxReducers] += ""
	}
	want[0] += ""
	for p, lines := range want {
		var got strings.Builder
		if _, err := Merge(t.Context(), &got, o, p, []File{memoryFile(file)}, 1, ""); err != nil || got.String() != lines {
			t.Fatalf("partition %d holds %q, want %q: %v", p, got.String(), lines, err)
		}
	}
}

// A resumed job may hold map files of both versions. The old one is twoRuns in version 1.
func TestAMapFileOfVersion1IsRead(t *testing.T) {
	o := Options{Reducers: 5}
	old, err := os.ReadFile("testdata/version1.map")
	if err != nil {
		t.Fatal(err)
	}
	for p, want := range []string{"c\t3\nc\t3\n", "", "", "a\t1\na\t4\na\t1\na\t4\n", strings.Repeat("b\t2\n", 4)} {
		var got strings.Builder
		if _, err := Merge(t.Context(), &got, o, p, []File{memoryFile(old), memoryFile(twoRuns(t, o))}, 1, ""); err != nil || got.String() != want {
			t.Errorf("partition %d holds %q, want %q: %v", p, got.String(), want, err)
		}
	}
}
