package fsnode

import (
	"os"
	"sync"

	"github.com/hanwen/go-fuse/v2/fs"
)

// What is read through the mount is cached twice: as the source's pages and as
// the mount's. Most splits are read once, so the second copy only evicts the
// user's own files, and finding fresh memory for it is most of a read's cost.
const (
	// smallFile is the size up to which nothing is dropped behind a reader.
	smallFile = 16 << 20
	// dropLag is how far a reader can be behind the furthest read: two read-ahead
	// windows, each doubled by POSIX_FADV_SEQUENTIAL, and one read of its own.
	dropLag  = 3 << 20
	dropStep = 1 << 20
	// leftoverLimit bounds what single passes leave cached, in the whole mount.
	leftoverLimit = 128 << 20
)

// pages follows the reads of one file, and tells the kernel to drop its pages
// behind a reader that makes a single pass. A file that turns out to be sought,
// shared, mapped or read again is kept, which leaves it to the kernel.
//
// A drop waits for pages that are being read. So it never runs in a read's
// handler, and covers only pages that have been served: a server that is killed
// while it waits for one of its own answers never dies.
type pages struct {
	node *fs.Inode
	name string // in the mount
	size int64

	// dropping is held during a drop, so that no new reader starts under it.
	dropping sync.Mutex

	mu      sync.Mutex
	opens   int
	kept    bool
	served  int64 // the end of the furthest read
	dropped int64 // the pages before this offset are gone, or about to be
}

func (p *pages) opened() {
	p.dropping.Lock()
	defer p.dropping.Unlock()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.opens++
	p.kept = p.kept || p.served >= p.size
}

// read notes that a thread's read has missed the kernel's cache.
func (p *pages) read(off, n int64, thread uint32) {
	p.mu.Lock()
	defer p.mu.Unlock()
	again, sought := off < p.dropped, off > p.served+dropLag
	p.kept = p.kept || again || sought
	p.served = max(p.served, min(off+n, p.size))
	if !p.kept && p.size > smallFile && p.served-p.dropped >= dropLag+dropStep && p.dropping.TryLock() {
		go p.dropBehind(thread, p.dropped == 0)
	}
}

// dropBehind is called with dropping held, and releases it.
func (p *pages) dropBehind(thread uint32, first bool) {
	defer p.dropping.Unlock()
	// A page fault reaches the server as a read like any other.
	mapped := first && hasMapped(thread, p.name)
	p.mu.Lock()
	p.kept = p.kept || mapped || p.opens > 1
	to := (p.served - dropLag) / dropStep * dropStep
	p.unlockAndDrop(to)
}

// dropAll drops what a single pass has left, unless the file is in use.
func (p *pages) dropAll() {
	p.dropping.Lock()
	defer p.dropping.Unlock()
	p.mu.Lock()
	if p.opens > 0 {
		p.mu.Unlock()
		return
	}
	p.unlockAndDrop(p.served)
}

func (p *pages) unlockAndDrop(to int64) {
	from, wanted := p.dropped, !p.kept && to > p.dropped
	if wanted {
		p.dropped = to
	}
	p.mu.Unlock()
	if wanted {
		_ = p.node.NotifyContent(from, to-from) // it only saves time and memory
	}
}

// closed returns how many bytes a single pass has left in the kernel's cache.
func (p *pages) closed() int64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.opens--
	if p.opens > 0 || p.kept {
		return 0
	}
	return p.served - p.dropped
}

// outPages drops an output file's pages at its last close. They are of no more
// use, since the kernel discards them when the file is next opened.
type outPages struct {
	mu    sync.Mutex // held during the drop, so that no reader or writer starts under it
	opens int
}

func (p *outPages) opened() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.opens++
}

func (p *outPages) closed(node *fs.Inode) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.opens--
	if p.opens == 0 {
		const toTheEnd = 0
		_ = node.NotifyContent(0, toTheEnd) // it only saves memory
	}
}

// leftovers are the small files, and the tails of large ones, that single
// passes have left cached. The oldest are dropped to stay within leftoverLimit.
type leftovers struct {
	mu    sync.Mutex
	queue []leftover
	bytes int64
}

type leftover struct {
	pages *pages
	bytes int64
}

func (l *leftovers) add(p *pages, bytes int64) {
	if bytes == 0 {
		return
	}
	bytes = max(bytes, int64(os.Getpagesize()))
	l.mu.Lock()
	l.queue, l.bytes = append(l.queue, leftover{p, bytes}), l.bytes+bytes
	var oldest []leftover
	for l.bytes > leftoverLimit {
		oldest = append(oldest, l.queue[0])
		l.queue, l.bytes = l.queue[1:], l.bytes-l.queue[0].bytes
	}
	l.mu.Unlock()
	for _, old := range oldest {
		old.pages.dropAll()
	}
}
