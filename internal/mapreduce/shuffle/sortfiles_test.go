package shuffle

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestSortFilesTakesEachRecordOnce(t *testing.T) {
	inputs := []string{"", "k1\tunfinished", numbered(30_000), "\n", strings.Repeat("long", 200_000), numbered(10) + "k2"}
	want := shuffle(t, Options{}, inputs...)[0]
	dir := t.TempDir()
	var paths []string
	for i, input := range inputs {
		paths = append(paths, filepath.Join(dir, fmt.Sprint(i)))
		if err := os.WriteFile(paths[i], []byte(input), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for workers := 1; workers <= 5; workers++ {
		sorted, err := SortFiles(t.Context(), Options{}, dir, paths, workers, nil, dir)
		files := sorted.Files
		if err != nil || len(files) != workers {
			t.Fatalf("%d files, %v", len(files), err)
		}
		var got strings.Builder
		if _, err := Merge(t.Context(), &got, Options{}, 0, files, 1, dir); err != nil || got.String() != want {
			t.Errorf("wrong with %d workers: %v", workers, err)
		}
	}
}
