package spool

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func TestOnlyADeadProcessesDirIsSwept(t *testing.T) {
	tmp, elsewhere := t.TempDir(), t.TempDir()
	live, err := NewDir(tmp)
	must(t, err)
	dead, err := NewDir(tmp)
	must(t, err)
	kept, link := filepath.Join(elsewhere, "kept"), filepath.Join(tmp, topPrefix+"-link")
	must(t, errors.Join(
		os.WriteFile(kept, nil, 0o600), os.Symlink(elsewhere, link), os.Symlink(elsewhere, filepath.Join(dead.Path, "link")),
		os.MkdirAll(filepath.Join(dead.Path, "read-only/d"), 0o700), os.Chmod(filepath.Join(dead.Path, "read-only"), 0o500),
		dead.top.Close()))
	Sweep(tmp)
	if !exists(live.Path) || exists(dead.Path) || !exists(kept) {
		t.Errorf("left: live %v, dead %v, a link's target %v", exists(live.Path), exists(dead.Path), exists(kept))
	}
	if must(t, live.Remove()); exists(live.Path) {
		t.Error("Remove left the directory")
	}
}

func TestSpoolsArePrivate(t *testing.T) {
	dir, err := NewDir(t.TempDir())
	must(t, err)
	defer func() { must(t, dir.Remove()) }()
	scratch, err := Scratch(dir.Path)
	must(t, err)
	defer scratch.Close()
	for _, f := range []*os.File{dir.top, scratch} {
		info, err := f.Stat()
		if must(t, err); info.Mode()&0o077 != 0 {
			t.Errorf("%s has the mode %v", f.Name(), info.Mode())
		}
	}
	if exists(scratch.Name()) {
		t.Error("a scratch file has a name")
	}
}

func TestAMissingTmpNamesTheOption(t *testing.T) {
	tmp := filepath.Join(t.TempDir(), "missing")
	_, dirErr := NewDir(tmp)
	_, scratchErr := Scratch(tmp)
	for _, err := range []error{dirErr, scratchErr} {
		if !errors.Is(err, fs.ErrNotExist) || !strings.Contains(err.Error(), "--tmp") {
			t.Errorf("got %v", err)
		}
	}
}

func newFile(t *testing.T) *File {
	scratch, err := Scratch(t.TempDir())
	must(t, err)
	t.Cleanup(func() { _ = scratch.Close() })
	return &File{File: scratch, End: '\n'}
}

// wantContents reads from every offset.
func wantContents(t *testing.T, f *File, want string) {
	t.Helper()
	for off := range len(want) + 1 {
		got, err := io.ReadAll(io.NewSectionReader(f, int64(off), 1<<20))
		if must(t, err); string(got) != want[off:] {
			t.Fatalf("from %d: got %q, want %q", off, got, want[off:])
		}
	}
}

func TestAppendersLandWholeLines(t *testing.T) {
	f := newFile(t)
	a, b, size := f.NewAppender(), f.NewAppender(), 0
	for _, step := range []struct {
		by         *Appender
		text, want string
		held       int64
	}{
		{a, "aa", "aa", 2},
		{b, "bb", "aabb", 4},
		{b, "b\nc", "bbb\naac", 3},
		{a, "a\n", "bbb\naaa\nc", 1},
		{a, "d\ne\n", "bbb\naaa\nd\ne\nc", 1},
	} {
		must(t, step.by.Append([]byte(step.text), int64(size)))
		if size += len(step.text); f.Held() != step.held {
			t.Errorf("after %q, %d bytes are held, want %d", step.text, f.Held(), step.held)
		}
		wantContents(t, f, step.want)
	}
	must(t, errors.Join(a.Flush(), b.Flush(), b.Flush()))
	if wantContents(t, f, "bbb\naaa\nd\ne\nc"); f.Held() != 0 {
		t.Errorf("%d bytes are still held", f.Held())
	}
}

func TestAnAppenderLeavesRoomForWritesOnTheirWay(t *testing.T) {
	f := newFile(t)
	must(t, f.NewAppender().Append([]byte("second\n"), 6))
	_, err := f.WriteAt([]byte("first\n"), 0)
	must(t, err)
	wantContents(t, f, "first\nsecond\n")
}
