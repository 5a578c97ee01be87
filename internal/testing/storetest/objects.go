package storetest

import (
	"errors"
	"io/fs"

	"mrfs/store"
)

// These tests are for a [store.ObjectStore].

func (f Fixture) objects() store.ObjectStore {
	objects, _ := store.As[store.ObjectStore](f.Store, f.Dir)
	return objects
}

func testVersions(f Fixture) {
	loc := f.Put("a", []byte("first"))
	first := f.stat("a")
	read := func() error {
		file, err := store.OpenVersion(f.Store, first)
		f.Must(err)
		defer file.Close()
		return Second(file.ReadAt(make([]byte, 5), 0))
	}
	for _, data := range []string{"other", "first and more", ""} {
		f.Must(f.objects().Put(loc, []byte(data)))
		if f.stat("a").SameFile(first) {
			f.Errorf("%q has the first version", data)
		}
		f.Fails(read(), store.ErrReplaced, loc)
	}
	f.Must(f.Store.Remove(loc))
	f.Fails(read(), fs.ErrNotExist, loc)
}

func testKeys(f Fixture) {
	st := f.objects()
	f.Must(errors.Join(st.Mkdir(f.At("d")), st.Remove(f.At("no/such"))))
	f.gone("d")
	f.Fails(Second(st.Open(f.At("d"))), fs.ErrNotExist, f.At("d"))
	f.Fails(st.Rename(f.Put("d/e/f", nil), f.At("g")), errors.ErrUnsupported)
	f.Put("d/a", nil)
	f.Put("d.txt", nil)
	f.Must(st.RemoveMany([]string{f.Put("d/<&>", nil), f.Put("d/ x ", nil), f.Put("d/\r", nil), f.At("d/none")}))
	if tree, err := st.ListTree(f.At("d")); err != nil || len(tree) != 2 || tree[0] != f.stat("d/a") || tree[1] != f.stat("d/e/f") {
		f.Errorf("the tree is %v, %v", tree, err)
	}
	for range 2 {
		f.Must(store.RemoveAll(st, f.At("d")))
		f.gone("d")
	}
	f.Holds("d.txt", nil)
}

func testUpload(f Fixture, heir store.Store) {
	st := f.objects()
	upload := func(name, data string) store.Upload {
		w, err := st.Upload(f.At(name))
		f.Must(err)
		f.Must(Second(w.Write([]byte(data))))
		f.Must(w.Finish())
		return w.Upload()
	}
	first, second, third, empty := upload("a", "first"), upload("a", "other"), upload("a", "first"), upload("ab", "")
	f.gone("a")
	f.Must(st.CheckUpload(first))
	other, _ := store.As[store.ObjectStore](heir, f.Dir)
	for range 2 {
		f.Must(other.Complete(first, false))
		f.Holds("a", []byte("first"))
	}
	f.Fails(st.Complete(second, false), fs.ErrExist, f.At("a"))
	f.Must(st.Complete(second, true))
	f.Holds("a", []byte("other"))

	f.Must(st.AbortAll(f.At("a")))
	f.Must(st.Abort(third))
	f.Fails(st.CheckUpload(third), fs.ErrNotExist, f.At("a"))
	f.Fails(st.Complete(third, true), fs.ErrNotExist, f.At("a"))
	f.Holds("a", []byte("other"))
	f.Must(st.Complete(empty, false))
	f.Holds("ab", nil)
}
