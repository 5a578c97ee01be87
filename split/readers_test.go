package split

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"mrfs/reader"
	"mrfs/store"
)

func TestReadersOfManySmallFilesAreForgotten(t *testing.T) {
	dir := t.TempDir()
	var want strings.Builder
	want.WriteString("id\n")
	for i := range mostSmallReaders + 10 {
		fmt.Fprintln(&want, i)
		if err := os.WriteFile(filepath.Join(dir, fmt.Sprintf("%05d", i)), fmt.Append(nil, "id\n", i), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	archive := filepath.Join(t.TempDir(), "a.tar")
	if out, err := exec.Command("tar", "--sort=name", "-cf", archive, "-C", dir, ".").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	for _, path := range []string{dir, archive} {
		checkForgotten(t, path, want.String())
	}
}

func checkForgotten(t *testing.T, path, want string) {
	t.Helper()
	var got strings.Builder
	in := Input{Name: "main", Paths: []Path{{Glob: path}}, Combine: true, Reader: reader.Options{Header: "repeat"}}
	plan, err := NewPlan(store.Local{}, []Input{in})
	if err != nil {
		t.Fatal(err)
	}
	opener := NewOpener(store.Local{}, nil)
	if err := opener.Cat(&got, plan.Splits()); err != nil || got.String() != want {
		t.Errorf("got %.100q, %v", got.String(), err)
	}
	if kept := len(opener.readers.files); kept > mostSmallReaders {
		t.Errorf("%d readers are kept", kept)
	}
}
