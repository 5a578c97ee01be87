package storetest

import (
	"errors"
	"io/fs"
	"syscall"

	"mrfs/store"
)

// These tests are for a store that has directories and renames.

func testIdentity(f Fixture) {
	loc := f.Put("a", []byte("first"))
	first := f.stat("a")
	f.Must(f.Store.Rename(loc, f.At("b")))
	f.Put("a", []byte("other"))
	if !f.stat("b").SameFile(first) || f.stat("a").SameFile(first) {
		f.Error("a file's identity does not follow it through a rename")
	}
}

// A name is taken from the start of its file.
func testCreateFirst(f Fixture) {
	w, err := f.Store.Create(f.At("begun"))
	f.Must(err)
	defer w.Abort()
	for _, loc := range []string{f.At("begun"), f.Put("finished", nil), f.Dir} {
		f.Fails(Second(f.Store.Create(loc)), fs.ErrExist, loc)
	}
}

func testMissing(f Fixture) {
	st, loc := f.Store, f.At("no/such")
	for _, err := range []error{
		Second(st.Stat(loc)), Second(st.List(loc)), Second(st.Open(loc)), Second(st.Create(loc)), Second(st.Lock(loc)),
		st.Remove(loc), st.Rename(loc, f.At("b")), st.Rename(f.Put("a", nil), loc),
	} {
		f.Fails(err, fs.ErrNotExist, loc)
	}
	below := f.At("a/below")
	for _, err := range []error{Second(st.List(f.At("a"))), Second(st.Create(below)), st.Mkdir(below), st.Mkdir(f.At("a"))} {
		f.Fails(err, syscall.ENOTDIR, f.At("a"))
	}
	for _, err := range []error{Second(st.Stat(below)), Second(st.Open(below))} {
		if !errors.Is(err, fs.ErrNotExist) {
			f.Fails(err, syscall.ENOTDIR, below)
		}
	}
}

func testMkdir(f Fixture) {
	for range 2 {
		f.Must(f.Store.Mkdir(f.At("a/b/c")))
	}
	if !f.stat("a/b/c").IsDir {
		f.Error("no directory was made")
	}
}

func testRename(f Fixture) {
	st := f.Store
	f.Must(st.Rename(f.Put("a", []byte("new")), f.Put("b", []byte("old"))))
	f.gone("a")
	f.Holds("b", []byte("new"))

	f.Must(errors.Join(st.Mkdir(f.At("one")), st.Mkdir(f.At("two")), st.Mkdir(f.At("empty"))))
	f.Put("one/x", []byte("1"))
	f.Put("two/x", []byte("2"))
	f.Must(st.Rename(f.At("one"), f.At("free")))
	f.gone("one")
	for _, pair := range [][2]string{{"two", "free"}, {"two", "empty"}, {"b", "free"}} {
		f.Fails(st.Rename(f.At(pair[0]), f.At(pair[1])), fs.ErrExist, f.At(pair[1]))
	}
	f.Holds("free/x", []byte("1"))
	f.Holds("two/x", []byte("2"))
}

func testRemove(f Fixture) {
	f.Must(f.Store.Mkdir(f.At("d/empty")))
	f.Must(f.Store.Mkdir(f.At("d/e/f")))
	f.Must(f.Store.Remove(f.Put("d/a", nil)))
	f.Must(f.Store.Remove(f.At("d/empty")))
	f.gone("d/a")
	f.gone("d/empty")
	f.Put("d/e/f/g", []byte("kept"))
	f.Fails(f.Store.Remove(f.At("d")), syscall.ENOTEMPTY, f.At("d"))
	f.Holds("d/e/f/g", []byte("kept"))
	for range 2 {
		f.Must(store.RemoveAll(f.Store, f.At("d")))
		f.gone("d")
	}
}
