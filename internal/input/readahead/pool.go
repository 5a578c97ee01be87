package readahead

import (
	"container/list"
	"math/bits"
	"slices"
	"sync"
	"time"
)

const (
	// A short read fetches a page around it, which starts a little before it: the
	// end of one split and the start of the next are looked for in the same place.
	probeSize, probeBack = 64 << 10, 4 << 10
	// keptInPages bounds the pages of all files. Each counts as at least minPageCost.
	keptInPages, minPageCost = 32 << 20, 1 << 10
	// A run that nobody has read for this long gives its memory to others.
	runLife = 15 * time.Second
)

// A Pool reads files that never change, in ranges that it fetches in parallel.
// Its files share a budget of memory for what is fetched ahead. Beyond that, each
// reader holds the range that it is in and the one before, and beyond twice the
// budget only one small range. It is safe for concurrent use.
type Pool struct {
	budget int64

	mu        sync.Mutex // also guards the pool's files, runs and chunks
	held      int64
	runs      map[*run]bool
	pages     map[string][]*page // by the key of their file
	pageOrder list.List          // of *page, oldest first
	pageBytes int
}

// NewPool returns a Pool that fetches at most budget bytes ahead of its readers.
func NewPool(budget int64) *Pool {
	return &Pool{budget: budget, runs: map[*run]bool{}, pages: map[string][]*page{}}
}

// A page is what a short read fetched. It outlives its File, since a split's
// file is opened anew for each look at it.
type page struct {
	key  string
	off  int64
	data []byte
}

func (p *page) end() int64 { return p.off + int64(len(p.data)) }
func (p *page) cost() int  { return max(len(p.data), minPageCost) }

// pageAt returns a page that holds the byte at off, or nil.
func (p *Pool) pageAt(key string, off int64) *page {
	for _, kept := range slices.Backward(p.pages[key]) {
		if kept.off <= off && off < kept.end() {
			return kept
		}
	}
	return nil
}

func (p *Pool) keep(added *page) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.pages[added.key] = append(p.pages[added.key], added)
	p.pageOrder.PushBack(added)
	for p.pageBytes += added.cost(); p.pageBytes > keptInPages; {
		oldest := p.pageOrder.Remove(p.pageOrder.Front()).(*page)
		p.pageBytes -= oldest.cost()
		p.pages[oldest.key] = slices.Delete(p.pages[oldest.key], 0, 1)
		if len(p.pages[oldest.key]) == 0 {
			delete(p.pages, oldest.key)
		}
	}
}

// hasRoom reports whether n more bytes fit the budget, once idle runs are dropped.
func (p *Pool) hasRoom(n int64) bool {
	if p.held+n > p.budget {
		for r := range p.runs {
			if time.Since(r.used) > runLife {
				r.drop()
			}
		}
	}
	return p.held+n <= p.budget
}

// crowded reports whether there are too many readers for large ranges, as when a reducer merges hundreds of files.
func (p *Pool) crowded() bool { return p.held >= 2*p.budget }

// buffers are reused by size, a power of two, since fresh memory costs more
// than the copy into it.
var buffers [bits.UintSize]sync.Pool

func takeBuffer(n int) *[]byte {
	class := bits.Len(uint(n - 1))
	if buffer, ok := buffers[class].Get().(*[]byte); ok {
		return buffer
	}
	return new(make([]byte, 1<<class))
}

func returnBuffer(buffer *[]byte) { buffers[bits.Len(uint(len(*buffer)-1))].Put(buffer) }
