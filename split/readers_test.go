package split

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"mrfs/reader"
	"mrfs/store"
)

func TestReadersOfManySmallFilesAreForgotten(t *testing.T) {
	dir := t.TempDir()
	var want, got strings.Builder
	want.WriteString("id\n")
	for i := range mostSmallReaders + 10 {
		fmt.Fprintln(&want, i)
		if err := os.WriteFile(filepath.Join(dir, fmt.Sprintf("%05d", i)), fmt.Append(nil, "id\n", i), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	in := Input{Name: "main", Paths: []Path{{Glob: dir}}, Combine: true, Reader: reader.Options{Header: "repeat"}}
	plan, err := NewPlan(store.Local{}, []Input{in})
	if err != nil {
		t.Fatal(err)
	}
	opener := NewOpener(store.Local{}, nil)
	if err := opener.Cat(&got, plan.Splits()); err != nil || got.String() != want.String() {
		t.Errorf("got %.100q, %v", got.String(), err)
	}
	if kept := len(opener.readers.files); kept > mostSmallReaders {
		t.Errorf("%d readers are kept", kept)
	}
}
