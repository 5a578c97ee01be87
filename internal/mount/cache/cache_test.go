package cache

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/iotest"
)

// large is the number of chunks from which these tests ask for a file.
const large = 6

func load(t *testing.T, c *Cache, chunks int) (data []byte, s *Stream, opens *atomic.Int64) {
	data, opens = make([]byte, chunks*chunkSize-1000), new(atomic.Int64)
	_, _ = rand.NewChaCha8([32]byte{byte(chunks)}).Read(data)
	load := c.Load
	if chunks >= large {
		load = c.LoadLarge
	}
	s, err := load(t.Context(), func() (io.ReadCloser, error) {
		opens.Add(1)
		return io.NopCloser(bytes.NewReader(data)), nil
	})
	if err != nil || s.Size() != int64(len(data)) {
		t.Fatalf("Load: %v, %v", s, err)
	}
	return data, s, opens
}

func TestRandomReadsAtAnyLimit(t *testing.T) {
	for dir, limit := range map[string]int64{t.TempDir(): 1, t.TempDir(): 5 * chunkSize, t.TempDir(): 14 * chunkSize, t.TempDir(): 1 << 30, "/missing": 1 << 30} {
		c := New(dir, limit)
		var readers sync.WaitGroup
		for _, chunks := range []int{3, 20, 6} {
			data, s, _ := load(t, c, chunks)
			r := s.Open()
			defer r.Close()
			for seed := range uint64(3) {
				readers.Go(func() {
					random := rand.New(rand.NewPCG(seed, 0))
					for range 20 {
						off, got := random.IntN(len(data)), make([]byte, random.IntN(2*chunkSize))
						n, err := r.ReadAt(got, int64(off))
						if want := data[off:min(off+len(got), len(data))]; !bytes.Equal(got[:n], want) || (err != nil) != (n < len(got)) {
							t.Errorf("limit %d: wrong bytes at %d: %v", limit, off, err)
						}
					}
				})
			}
		}
		readers.Wait()
		if c.taken*chunkSize > limit {
			t.Errorf("%d chunks are in use under a limit of %d", c.taken, limit)
		}
		c.Close()
	}
}

func TestPassesOverTheStream(t *testing.T) {
	for _, c := range []struct {
		slots    int64
		backward bool
		most     int64
	}{{100, true, 1}, {4, false, 2}, {20, true, 5}} {
		cache := New(t.TempDir(), c.slots*chunkSize)
		_, s, opens := load(t, cache, 60)
		r := s.Open()
		for i := range int64(60) {
			if c.backward {
				i = 59 - i
			}
			if _, err := r.ReadAt(make([]byte, 10), i*chunkSize); err != nil {
				t.Fatal(err)
			}
		}
		if opens.Load() > c.most {
			t.Errorf("%+v: %d passes", c, opens.Load())
		}
		cache.Close()
	}
}

// onDisk adds up the blocks of the cache's files.
func onDisk(t *testing.T, dir string) (size int64) {
	links, _ := filepath.Glob("/proc/self/fd/*")
	for _, link := range links {
		if target, _ := os.Readlink(link); strings.HasPrefix(target, dir) {
			info, err := os.Stat(link)
			if err != nil {
				t.Fatal(err)
			}
			size += info.Sys().(*syscall.Stat_t).Blocks * 512
		}
	}
	return size
}

func TestFilesAndSlotsShareTheLimit(t *testing.T) {
	const limit, bookkeeping = 16 * chunkSize, chunkSize / 2
	dir := t.TempDir()
	cache := New(dir, limit)
	defer cache.Close()
	held, s, _ := load(t, cache, large)
	holder := s.Open()
	for _, chunks := range []int{5, 5, 8, 7, 3, 5, 5, 8} {
		data, s, opens := load(t, cache, chunks)
		r, got := s.Open(), make([]byte, len(data))
		if _, err := r.ReadAt(got, 0); err != nil || !bytes.Equal(got, data) || opens.Load() != 1 || (r.File() != nil) != (chunks >= large) {
			t.Errorf("%d chunks took %d passes, with the file %v: %v", chunks, opens.Load(), r.File(), err)
		}
		_ = r.Close()
		if size := onDisk(t, dir); size > limit+bookkeeping {
			t.Errorf("%d bytes are on disk under a limit of %d", size, limit)
		}
	}
	if got, err := io.ReadAll(holder.File()); err != nil || !bytes.Equal(got, held) {
		t.Errorf("a file was evicted while it was open: %v", err)
	}
	_ = holder.Close()
	load(t, cache, 8)
	if s.Open().File() != nil {
		t.Error("the oldest file was not evicted")
	}
}

func TestAFullDiskLeavesASmallerCache(t *testing.T) {
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit); err != nil {
		t.Fatal(err)
	}
	if err := syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 4 * chunkSize, Max: limit.Max}); err != nil {
		t.Fatal(err)
	}
	defer func() { _ = syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit) }()
	cache := New(t.TempDir(), 1<<30)
	defer cache.Close()
	load(t, cache, 6)
	data, s, opens := load(t, cache, 3)
	got := make([]byte, len(data))
	if _, err := s.Open().ReadAt(got, 0); err != nil || !bytes.Equal(got, data) || opens.Load() != 1 {
		t.Errorf("a stream that fits took %d passes: %v", opens.Load(), err)
	}
}

func TestATruncatedStreamIsNoEnd(t *testing.T) {
	_, err := New(t.TempDir(), 0).Load(t.Context(), func() (io.ReadCloser, error) {
		return io.NopCloser(iotest.ErrReader(io.ErrUnexpectedEOF)), nil
	})
	if !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("Load: %v", err)
	}
}
