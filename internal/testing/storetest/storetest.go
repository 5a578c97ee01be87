// Package storetest is the one suite that every store passes.
package storetest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"mrfs/store"
)

// Run tests the stores that open returns, each as if in another process, below the location root.
func Run(t *testing.T, open func() store.Store, root string) {
	type test struct {
		name string
		run  func(Fixture)
	}
	st := open()
	ofItsKind := []test{{"Identity", testIdentity}, {"Missing", testMissing}, {"CreateFirst", testCreateFirst}, {"Mkdir", testMkdir}, {"Rename", testRename}, {"Remove", testRemove}}
	if _, flat := store.As[store.ObjectStore](st, root); flat {
		ofItsKind = []test{{"Versions", testVersions}, {"Keys", testKeys}, {"Upload", func(f Fixture) { testUpload(f, open()) }}}
	}
	for _, test := range append([]test{
		{"Resolve", testResolve}, {"Stat", testStat}, {"List", testList}, {"Create", testCreate},
		{"ReadAt", testReadAt}, {"ConcurrentReads", testConcurrentReads},
		{"OneWinner", func(f Fixture) { testOneWinner(f, open) }}, {"Lock", func(f Fixture) { testLock(f, open()) }},
	}, ofItsKind...) {
		t.Run(test.name, func(t *testing.T) { test.run(NewFixture(t, st, store.Join(root, test.name))) })
	}
}

// A Fixture is a test with a directory in a store.
type Fixture struct {
	*testing.T
	Store store.Store
	Dir   string
}

// NewFixture makes dir.
func NewFixture(t *testing.T, st store.Store, dir string) Fixture {
	t.Helper()
	f := Fixture{t, st, dir}
	f.Must(st.Mkdir(dir))
	return f
}

// At is the location of a name in the directory.
func (f Fixture) At(name string) string { return store.Join(f.Dir, name) }

// Must ends the test on an error.
func (f Fixture) Must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// Fails wants an error of one line that matches want and holds the words.
func (f Fixture) Fails(err, want error, words ...string) {
	f.Helper()
	if !errors.Is(err, want) {
		f.Errorf("got error %v, want %v", err, want)
	} else if strings.Contains(err.Error(), "\n") || slices.ContainsFunc(words, func(w string) bool { return !strings.Contains(err.Error(), w) }) {
		f.Errorf("got error %q, want one line with %q", err, words)
	}
}

// Put writes a file and returns its location.
func (f Fixture) Put(name string, data []byte) string {
	f.Helper()
	f.Must(store.WriteFile(f.Store, f.At(name), data))
	return f.At(name)
}

// Holds wants a file to hold data.
func (f Fixture) Holds(name string, data []byte) {
	f.Helper()
	got, err := store.ReadFile(f.Store, f.At(name))
	f.Must(err)
	if !bytes.Equal(got, data) {
		f.Errorf("%s holds %d bytes %.40q, want %d bytes %.40q", name, len(got), got, len(data), data)
	}
}

// Open opens a file until the test ends.
func (f Fixture) Open(loc string) store.File {
	f.Helper()
	file, err := f.Store.Open(loc)
	f.Must(err)
	f.Cleanup(func() { _ = file.Close() })
	return file
}

func (f Fixture) stat(name string) store.Info {
	f.Helper()
	info, err := f.Store.Stat(f.At(name))
	f.Must(err)
	return info
}

func (f Fixture) gone(name string) {
	f.Helper()
	f.Fails(Second(f.Store.Stat(f.At(name))), fs.ErrNotExist, f.At(name))
}

// Second keeps a call's error.
func Second[T any](_ T, err error) error { return err }

// Noise is the same n random bytes each time.
func Noise(n int) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

func testResolve(f Fixture) {
	for typed, want := range map[string]string{"": "", "/": "", "/a/./b/../c//": "a/c", "/{a,b}/[x]*? %20#": "{a,b}/[x]*? %20#"} {
		if got, err := f.Store.Resolve(f.Dir + typed); got != f.At(want) || err != nil {
			f.Errorf("Resolve(%q) = %q, %v", f.Dir+typed, got, err)
		}
	}
}

func testStat(f Fixture) {
	loc := f.Put("a", []byte("first"))
	first := f.stat("a")
	if first.Path != loc || first.Size != 5 || first.IsDir || first.IsLink || first.Irregular || first.ModTime.Year() < 2020 {
		f.Errorf("a file is %+v", first)
	}
	if dir := f.stat(""); !dir.IsDir || dir.Irregular || dir.SameFile(first) {
		f.Errorf("a directory is %+v", dir)
	}
	if open, err := f.Open(loc).Stat(); open != first || err != nil {
		f.Errorf("open, the file is %+v, %v; want %+v", open, err, first)
	}
}

func testList(f Fixture) {
	if entries, err := f.Store.List(f.Dir); len(entries) != 0 || err != nil {
		f.Errorf("an empty directory lists as %v, %v", entries, err)
	}
	names := []string{" a", "%41", "*", ".hidden", "B", "_x", "a", "a\tb\nc", "a.b", "é", "日本"}
	for _, name := range slices.Backward(names[1:]) {
		f.Put(name, []byte(name))
	}
	f.Must(f.Store.Mkdir(f.At(names[0])))
	f.Put(names[0]+"/below", nil)
	var want []store.Info
	for _, name := range names {
		want = append(want, f.stat(name))
	}
	if got, err := f.Store.List(f.Dir); !slices.Equal(got, want) || err != nil {
		f.Errorf("got %v, %v\nwant %v", got, err, want)
	}
}

func testCreate(f Fixture) {
	for _, size := range []int{0, 1, 512, 64 << 10, 1 << 20, 1<<20 + 1, 2<<20 + 12345} {
		name, data := fmt.Sprint(size), Noise(size)
		w, err := f.Store.Create(f.At(name))
		f.Must(err)
		for chunk := range slices.Chunk(data, 100_003) {
			f.Must(Second(w.Write(chunk)))
		}
		f.Must(w.Finish())
		f.Must(f.Store.Sync(f.At(name), f.Dir))
		f.Fails(store.WriteFile(f.Store, f.At(name), []byte("again")), fs.ErrExist, f.At(name))
		f.Holds(name, data)

		w, err = f.Store.Create(f.At("aborted"))
		f.Must(err)
		f.Must(Second(w.Write(data)))
		w.Abort()
		f.gone("aborted")
	}
}

// CheckRead compares one read of a file that holds data with a read of data itself.
func CheckRead(t testing.TB, file io.ReaderAt, data []byte, off, length int) {
	t.Helper()
	want := data[min(off, len(data)):min(off+length, len(data))]
	got := make([]byte, length)
	n, err := file.ReadAt(got, int64(off))
	if !bytes.Equal(got[:n], want) || (n < length) != errors.Is(err, io.EOF) || n == length && err != nil {
		t.Errorf("%d bytes at %d of %d: got %d bytes, %v; equal: %v", length, off, len(data), n, err, bytes.Equal(got[:n], want))
	}
}

func testReadAt(f Fixture) {
	for _, size := range []int{0, 1, 200_000} {
		data := Noise(size)
		file := f.Open(f.Put(fmt.Sprint(size), data))
		for _, off := range []int{size, 0, size / 2, size + 5, max(size-1, 0), 1} {
			for _, length := range []int{0, 1, 700, 65536, size, size + 1} {
				CheckRead(f, file, data, off, length)
			}
		}
		if _, err := file.ReadAt(make([]byte, 1), -1); err == nil || errors.Is(err, io.EOF) {
			f.Errorf("a negative offset gave %v", err)
		}
	}
	file := f.Open(f.At("1"))
	f.Must(file.Close())
	f.Fails(Second(file.ReadAt(make([]byte, 1), 0)), fs.ErrClosed)
}

// Random readers, sequential ones and some that overtake each other share one File.
func testConcurrentReads(f Fixture) {
	data := Noise(3<<20 + 77)
	file := f.Open(f.Put("noise", data))
	var readers sync.WaitGroup
	var shared atomic.Int64
	for i := range 4 {
		readers.Go(func() {
			random := rand.New(rand.NewPCG(1, uint64(i)))
			for range 100 {
				CheckRead(f, file, data, random.IntN(len(data)), random.IntN(1<<random.IntN(19)))
			}
		})
		readers.Go(func() {
			for off, step := i*500_001, 5000<<(2*i); off < len(data); off += step {
				CheckRead(f, file, data, off, step)
			}
		})
		readers.Go(func() {
			const step = 128 << 10
			for end := 0; end < len(data); {
				end = int(shared.Add(step))
				CheckRead(f, file, data, end-step, step)
			}
		})
	}
	readers.Wait()
}

// Commits rest on this: of many who try to take one name, one does.
func testOneWinner(f Fixture, open func() store.Store) {
	rivals := []store.Store{f.Store, open(), open()}
	for i := range rivals {
		f.Must(f.Store.Mkdir(f.At(fmt.Sprint(i, "/full"))))
	}
	race := func(what string, lost error, take func(st store.Store, i int) error) {
		var all sync.WaitGroup
		var winners atomic.Int32
		for i, st := range rivals {
			all.Go(func() {
				if err := take(st, i); err == nil {
					winners.Add(1)
				} else {
					f.Fails(err, lost)
				}
			})
		}
		all.Wait()
		if winners.Load() != 1 {
			f.Errorf("%s had %d winners", what, winners.Load())
		}
	}
	race("Create", fs.ErrExist, func(st store.Store, _ int) error { return store.WriteFile(st, f.At("file"), nil) })
	if _, flat := store.As[store.ObjectStore](f.Store, f.Dir); !flat {
		race("Rename", fs.ErrExist, func(st store.Store, i int) error { return st.Rename(f.At(fmt.Sprint(i)), f.At("dir")) })
	}
	race("Lock", store.ErrLocked, func(st store.Store, _ int) error {
		lock, err := st.Lock(f.At("lock"))
		if err == nil {
			f.Cleanup(func() { f.Must(lock.Release()) })
		}
		return err
	})
}

func testLock(f Fixture, other store.Store) {
	loc := f.At("lock")
	first, err := f.Store.Lock(loc)
	f.Must(err)
	f.Fails(Second(f.Store.Lock(loc)), store.ErrLocked, loc)
	f.Fails(Second(other.Lock(loc)), store.ErrLocked, loc)
	f.Must(first.Check())
	f.Must(first.Release())
	f.gone("lock")

	f.Put("lock", nil) // as a dead job leaves it
	robbed, err := other.Lock(loc)
	f.Must(err)
	f.Must(robbed.Check())
	f.Must(f.Store.Remove(loc))
	heir, err := f.Store.Lock(loc)
	f.Must(err)
	if robbed.Check() == nil || robbed.Release() == nil {
		f.Error("a lock that passed to another still seems held")
	}
	f.Must(heir.Check())
	f.Must(heir.Release())
}
