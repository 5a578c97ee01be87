package store_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"mrfs/internal/testing/storetest"
	"mrfs/store"
)

func TestLocal(t *testing.T) {
	storetest.Run(t, func() store.Store { return store.Local{} }, t.TempDir())
}

func TestMux(t *testing.T) {
	mux := store.Mux{"file": store.Local{}}
	storetest.Run(t, func() store.Store { return mux }, t.TempDir())
	if _, err := mux.Resolve("s3://bucket/key"); err == nil || !strings.Contains(err.Error(), "unknown scheme") {
		t.Errorf("an unknown scheme gave %v", err)
	}
	if hosts := mux.Hosts("/any", 0, 1); hosts != nil {
		t.Errorf("a local file has hosts %v", hosts)
	}
}

func TestLocalResolve(t *testing.T) {
	top, err := filepath.EvalSymlinks(t.TempDir())
	f := storetest.NewFixture(t, store.Local{}, filepath.Join(top, "real", "deep"))
	f.Must(err)
	f.Must(os.Symlink(f.Dir, top+"/link"))
	t.Chdir(top + "/link")
	for typed, want := range map[string]string{
		"a": top + "/link/a", "../a": top + "/real/a", "file:///a b": "/a b", "FILE://localhost/a": "/a",
	} {
		if got, err := f.Store.Resolve(typed); got != want || err != nil {
			t.Errorf("Resolve(%q) = %q, %v; want %q", typed, got, err, want)
		}
	}
	if got, err := f.Store.Resolve("file://elsewhere/a"); err == nil {
		t.Errorf("another host's file resolved to %q", got)
	}
}

func TestLocalLinksAndPipes(t *testing.T) {
	f := storetest.NewFixture(t, store.Local{}, t.TempDir())
	f.Must(f.Store.Mkdir(f.At("tree")))
	f.Must(f.Store.Mkdir(f.At("outside")))
	f.Must(os.Symlink(f.At("nowhere"), f.At("tree/broken")))
	f.Must(os.Symlink(f.At("outside"), f.At("tree/dir")))
	f.Must(os.Symlink(f.Put("outside/kept", []byte("kept")), f.At("tree/file")))
	f.Must(syscall.Mkfifo(f.At("tree/pipe"), 0o600))

	entries, err := f.Store.List(f.At("tree"))
	f.Must(err)
	var got []string
	for _, e := range entries {
		got = append(got, fmt.Sprint(filepath.Base(e.Path), " ", e.IsLink, e.IsDir, e.Irregular))
	}
	if want := "[broken true false true dir true true false file true false false pipe false false true]"; fmt.Sprint(got) != want {
		t.Errorf("got %v, want %v", got, want)
	}
	f.Open(f.At("tree/pipe")) // does not wait for a writer
	f.Fails(storetest.Second(f.Store.Lock(f.At("tree/file"))), syscall.ELOOP)

	f.Must(store.RemoveAll(f.Store, f.At("tree")))
	f.Fails(storetest.Second(f.Store.Stat(f.At("tree"))), fs.ErrNotExist)
	f.Holds("outside/kept", []byte("kept"))
}

func TestLocations(t *testing.T) {
	for _, c := range [][2]any{
		{store.Join("hdfs://nn:8020", "a", "b"), "hdfs://nn:8020/a/b"},
		{store.Join("hdfs://nn/a", "../../b"), "hdfs://nn/b"},
		{store.Join("/a://b", "c"), "/a:/b/c"},
		{store.Dir("hdfs://nn/a"), "hdfs://nn/"},
		{store.Dir("/"), "/"},
		{store.Within("/a/b", "/a"), true},
		{store.Within("/ab", "/a"), false},
		{store.Within("hdfs://nn/a", "hdfs://nn/"), true},
		{store.Within("hdfs://nn/a", "/"), false},
		{store.IsLocal("hdfs://nn/a"), false},
		{store.Hidden("_SUCCESS") && store.Hidden(".crc") && !store.Hidden("part_0"), true},
	} {
		if c[0] != c[1] {
			t.Errorf("got %v, want %v", c[0], c[1])
		}
	}
}
