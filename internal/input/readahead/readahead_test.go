package readahead

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"mrfs/internal/testing/storetest"
)

// A server holds one file, and counts what is asked of it.
type server struct {
	data            []byte
	requests, bytes atomic.Int64
	fail            atomic.Bool
}

var errDown = errors.New("down")

func (s *server) fetch(_ context.Context, p []byte, off int64, arrived func(int)) error {
	s.requests.Add(1)
	s.bytes.Add(int64(len(p)))
	arrived(copy(p[:len(p)/2], s.data[off:]))
	if s.fail.Load() {
		return errDown
	}
	copy(p[len(p)/2:], s.data[off+int64(len(p)/2):])
	return nil
}

func (s *server) open(t *testing.T, pool *Pool) *File {
	f := pool.Open(t.Context(), "key", int64(len(s.data)), s.fetch)
	t.Cleanup(func() { _ = f.Close() })
	return f
}

var noise = sync.OnceValue(func() []byte { return storetest.Noise(24 << 20) })

func TestAnExpectedRangeIsFetchedOnceAndNoMore(t *testing.T) {
	s := &server{data: noise()}
	f := s.open(t, NewPool(64<<20))
	const from, length, step = 1000, 12 << 20, 128 << 10
	done := f.Expect(from, length)
	for off := from; off < from+length; off += 3 * step {
		for _, i := range []int{2, 0, 1} {
			storetest.CheckRead(t, f, s.data, off+i*step, step)
		}
	}
	done()
	if s.bytes.Load() != length || s.requests.Load() != length/minExpectedChunk || f.pool.held != 0 {
		t.Errorf("%d requests for %d bytes; %d still held", s.requests.Load(), s.bytes.Load(), f.pool.held)
	}
}

func TestProbesShareAPageAcrossOpenings(t *testing.T) {
	s, pool := &server{data: noise()}, NewPool(64<<20)
	for _, off := range []int{1 << 20, 1<<20 - 2048, 1<<20 + 4096} {
		storetest.CheckRead(t, s.open(t, pool), s.data, off, 4096)
	}
	if s.requests.Load() != 1 {
		t.Errorf("%d requests", s.requests.Load())
	}
	for off := 0; off < len(s.data); off += 8 << 10 {
		pool.keep(&page{key: "other", data: s.data[:probeSize]})
	}
	if pool.pageBytes > keptInPages || len(pool.pages) != 1 {
		t.Errorf("%d bytes in the pages of %d files", pool.pageBytes, len(pool.pages))
	}
}

func TestReadersStayWithinTheBudget(t *testing.T) {
	const budget = 8 << 20
	s := &server{data: noise()}
	f := s.open(t, NewPool(budget))
	ahead := false
	for off := 0; off < len(s.data); off += 32 << 10 {
		storetest.CheckRead(t, f, s.data, off, 32<<10)
		if f.pool.held > budget+2*maxChunk {
			t.Fatalf("%d bytes are held at offset %d", f.pool.held, off)
		}
		ahead = ahead || len(f.runs) > 0 && f.runs[0].next > int64(off)+2<<20
	}
	if !ahead || s.requests.Load() > 30 || s.bytes.Load() != int64(len(s.data)) {
		t.Errorf("read ahead: %v; %d requests for %d bytes", ahead, s.requests.Load(), s.bytes.Load())
	}
}

func TestManyReadersGetSmallRanges(t *testing.T) {
	const budget, readers, length, step = 4 << 20, 64, 3 << 20, 128 << 10
	s, pool := &server{data: noise()}, NewPool(budget)
	var files []*File
	for range readers {
		f := s.open(t, pool)
		defer f.Expect(0, length)()
		files = append(files, f)
	}
	for off := 0; off < length; off += step {
		for _, f := range files {
			storetest.CheckRead(t, f, s.data, off, step)
			if pool.held > 2*budget+maxChunk+readers*firstChunk {
				t.Fatalf("%d bytes are held at offset %d", pool.held, off)
			}
		}
	}
	if s.bytes.Load() != readers*length {
		t.Errorf("%d bytes were fetched", s.bytes.Load())
	}
}

func TestAnyMixOfReadersGetsTheFilesBytes(t *testing.T) {
	s := &server{data: noise()}
	f := s.open(t, NewPool(16<<20))
	var readers sync.WaitGroup
	for seed := range uint64(4) {
		readers.Go(func() {
			random := rand.New(rand.NewPCG(seed, 1))
			for range 8 {
				off, done := random.IntN(len(s.data)), func() {}
				if random.IntN(2) == 0 {
					done = f.Expect(int64(off), random.Int64N(6<<20))
				}
				for range random.IntN(20) {
					length := random.IntN(1 << random.IntN(20))
					storetest.CheckRead(t, f, s.data, off, length)
					off += length
				}
				done()
			}
		})
	}
	readers.Wait()
	_ = f.Close()
	if _, err := f.ReadAt(make([]byte, 1), 0); !errors.Is(err, fs.ErrClosed) || f.pool.held != 0 {
		t.Errorf("closed, it gives %v and holds %d bytes", err, f.pool.held)
	}
}

func TestAFailedFetchIsTriedAgainByTheNextRead(t *testing.T) {
	s := &server{data: noise()[:firstChunk]}
	f := s.open(t, NewPool(64<<20))
	s.fail.Store(true)
	if _, err := io.ReadFull(io.NewSectionReader(f, 0, firstChunk), make([]byte, firstChunk)); !errors.Is(err, errDown) {
		t.Errorf("got %v", err)
	}
	s.fail.Store(false)
	storetest.CheckRead(t, f, s.data, 0, firstChunk)
}

// A connection fails if it is made to seek.
type connection struct {
	data []byte
	at   int64
}

func (c *connection) Disconnect() {}

func (c *connection) Fill(p []byte, off int64) error {
	if c.at != 0 && c.at != off {
		return errors.New("a seek")
	}
	c.at = off + int64(copy(p, c.data[off:]))
	return nil
}

type streamed struct{ *Streams }

func (s streamed) ReadAt(p []byte, off int64) (done int, err error) {
	for n := 0; done < len(p) && err == nil; done += n {
		n, err = s.ReadSome(p[done:], off+int64(done), int64(len(noise())))
	}
	return done, err
}

func TestAStreamServesManyReads(t *testing.T) {
	const step, half = 128 << 10, 4 << 20
	data := noise()
	open := streamed{NewStreams("a", func(int64) Stream { return &connection{data: data} })}
	defer open.Close()
	storetest.CheckRead(t, open, data, 0, step)
	storetest.CheckRead(t, open, data, half, step)
	for off := step; off+3*step <= half; off += 3 * step {
		for _, i := range []int{2, 0, 1} {
			storetest.CheckRead(t, open, data, off+i*step, step)
			storetest.CheckRead(t, open, data, half+off+i*step, step)
		}
	}
	if len(open.streams) != 2 || len(open.pieces) != 0 {
		t.Errorf("two readers left %d streams and %d pieces", len(open.streams), len(open.pieces))
	}
	for off := 2*half - 100; off > 0; off -= 2 * pageSize {
		storetest.CheckRead(t, open, data, off, 100)
	}
	if len(open.streams) > 2+maxProbes+2 || len(open.pieces) > maxPieces {
		t.Errorf("probes left %d streams and %d pieces", len(open.streams), len(open.pieces))
	}
}

func TestAStreamEndsWithItsExpectedRange(t *testing.T) {
	data := noise()
	var ends []int64
	open := streamed{NewStreams("a", func(end int64) Stream {
		ends = append(ends, end)
		return &connection{data: data[:min(end, int64(len(data)))]}
	})}
	defer open.Close()
	for _, length := range []int{100, 3 * pageSize} {
		done := open.Expect(int64(length), int64(length))
		storetest.CheckRead(t, open, data, length, 10)
		storetest.CheckRead(t, open, data, length+10, length-10)
		if done(); len(open.streams) != 0 {
			t.Errorf("%d bytes left a stream open", length)
		}
	}
	defer open.Expect(5000, pageSize)()
	storetest.CheckRead(t, open, data, 5000, 4*pageSize) // as a split finishes its last line
	if want := []int64{200, 6 * pageSize, 5000 + pageSize, math.MaxInt64}; !slices.Equal(ends, want) {
		t.Errorf("the streams end at %v, want %v", ends, want)
	}
}
