package records

import (
	"runtime"
	"slices"
	"sync"

	"mrfs/internal/mount/cache"
	"mrfs/split"
)

const (
	poolBytes = 16 << 20
	// leastCost keeps the pages in memory few enough to search one by one.
	leastCost = 64 << 10
)

// A Pool bounds the memory and the open files of all its Tables. It is safe for
// concurrent use.
type Pool struct {
	opener *split.Opener
	disk   *cache.Cache

	mu       sync.Mutex
	pages    []heldPage // the most recently used last
	held     int
	mostHeld int
	idle     []idleCursor // the same
	mostIdle int
}

type heldPage struct {
	entry *entry
	*page
}

func (p *page) cost() int { return max(cap(p.data), leastCost) }

// An idleCursor waits before a page, for a reader that goes in order.
type idleCursor struct {
	table *Table
	next  int
	*cursor
}

// NewPool keeps pages on disk if they are costly to read again.
func NewPool(opener *split.Opener, disk *cache.Cache) *Pool {
	return &Pool{opener: opener, disk: disk, mostHeld: poolBytes, mostIdle: max(16, 2*runtime.GOMAXPROCS(0))}
}

// Close releases the open files.
func (p *Pool) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range p.idle {
		c.close()
	}
	p.idle, p.mostIdle = nil, 0
}

// page is nil unless it is in memory.
func (p *Pool) page(e *entry) *page {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, h := range slices.Backward(p.pages) {
		if h.entry == e {
			p.pages = append(slices.Delete(p.pages, i, i+1), h)
			return h.page
		}
	}
	return nil
}

// hold keeps the newest page however large it is, for the open after a lookup.
func (p *Pool) hold(e *entry, pg *page) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.pages, p.held = append(p.pages, heldPage{e, pg}), p.held+pg.cost()
	for p.held > p.mostHeld && len(p.pages) > 1 {
		p.held -= p.pages[0].cost()
		p.pages = slices.Delete(p.pages, 0, 1)
	}
}

// take returns a table's idle cursor that is furthest on among pages from..to.
func (p *Pool) take(t *Table, from, to int) (best idleCursor, found bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range p.idle {
		if c.table == t && from <= c.next && c.next <= to {
			best, from, found = c, c.next, true
		}
	}
	p.idle = slices.DeleteFunc(p.idle, func(c idleCursor) bool { return c == best })
	return best, found
}

func (p *Pool) park(c idleCursor) {
	var oldest *cursor
	p.mu.Lock()
	if p.idle = append(p.idle, c); len(p.idle) > p.mostIdle {
		oldest = p.idle[0].cursor
		p.idle = slices.Delete(p.idle, 0, 1)
	}
	p.mu.Unlock()
	if oldest != nil {
		oldest.close()
	}
}
