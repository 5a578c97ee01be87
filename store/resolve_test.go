package store_test

import (
	"errors"
	"os"
	"path/filepath"
	"testing"

	"mrfs/store"
)

func TestResolveGoesUpAsTheKernelDoes(t *testing.T) {
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err := errors.Join(err, os.MkdirAll(root+"/real/sub", 0o755), os.Symlink("real/sub", root+"/link")); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ in, typed, want string }{
		{"", "link/../f", "/real/f"},
		{"", "link/..", "/real"},
		{"", "link/../sub/../../link/f", "/link/f"},
		{"", "file://" + root + "/link/../f", "/real/f"},
		{"", "link/..f", "/link/..f"},
		{"", "missing/../f", "/f"},
		{"/link", "../f", "/real/f"},
		{"/link", "..", "/real"},
	} {
		t.Chdir(root + c.in)
		if got, err := (store.Local{}).Resolve(c.typed); err != nil || got != root+c.want {
			t.Errorf("in %q, %s is %s, %v; want %s", c.in, c.typed, got, err, root+c.want)
		}
	}
}
