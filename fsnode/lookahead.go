package fsnode

import (
	"runtime"
	"sync"

	"mrfs/reader"
	"mrfs/split"
)

// A lookahead loads the splits that follow those in use, so that a worker that
// takes them in order does not wait for a whole decode while cores are idle.
type lookahead struct {
	in   *input
	file func(i int) *lazyFile
	// window is how many splits may be loaded ahead, and how many loads at a time
	// keep the cores busy.
	window int

	mu      sync.Mutex
	front   int // the furthest split that was wanted in order, or -1
	last    int // the split that was last wanted, or -1
	next    int // the split to load next
	running bool
}

func newLookahead(in *input) *lookahead {
	return &lookahead{in: in, window: runtime.GOMAXPROCS(0), front: -1, last: -1}
}

// wanted notes that a caller has turned to split i. Workers that start together
// arrive in any order, so a split counts as in order if it is within a window of
// the front. After a jump, it takes two neighbours to set a new front.
func (l *lookahead) wanted(i int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.front < i && i <= l.front+l.window || i == l.last+1 && i > l.front {
		l.front, l.next = i, max(l.next, i+1)
		if !l.running {
			l.running = true
			go l.run()
		}
	}
	l.last = i
}

// run starts loads as cores fall idle, until the window or the cache is full.
func (l *lookahead) run() {
	loads := &l.in.tree.loads
	for l.in.tree.ctx.Err() == nil {
		loads.waitUntilFewerThan(l.window)
		i, ok := l.take()
		if !ok {
			return
		}
		// A plain split is ready in two small reads. A failure is left for the
		// caller that wants the split, whose own load will meet it again.
		access, err := l.in.tree.cfg.Opener.Access(l.in.Splits[i])
		if err == nil && access != reader.Probed {
			l.file(i).startLoad()
		}
	}
}

// take returns the split to load now. If there is none, run must end.
func (l *lookahead) take() (i int, ok bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	i = l.next
	l.running = i < len(l.in.Splits) && i <= l.front+l.window && l.fits(i)
	if l.running {
		l.next++
	}
	return i, l.running
}

// fits reports whether the cache has room for split i, beside those before it
// that are open or waiting. They get half of it: the cache evicts what was used
// longest ago, and a split that waits is older than the ones read meanwhile.
func (l *lookahead) fits(i int) bool {
	need := l.in.tree.openBytes.Load()
	for j := l.front; j <= i; j++ {
		switch c := l.file(j).loaded(); {
		case c == nil:
			need += l.expectedSize(j)
		case j > l.front:
			need += c.cached
		}
	}
	return need <= l.in.tree.cfg.CacheSize/2
}

// expectedSize supposes that split i grows in decoding as the nearest loaded one
// before it did.
func (l *lookahead) expectedSize(i int) int64 {
	const usualGrowth = 8
	growth := float64(usualGrowth)
	for j := i - 1; j >= max(0, l.front-l.window); j-- {
		if c := l.file(j).loaded(); c != nil && storedSize(l.in.Splits[j]) > 0 {
			growth = float64(c.cached) / float64(storedSize(l.in.Splits[j]))
			break
		}
	}
	return int64(growth * float64(storedSize(l.in.Splits[i])))
}

func storedSize(s split.Split) (size int64) {
	for _, p := range s.Parts {
		size += p.End - p.Start
	}
	return size
}

// A loadCount is the number of loads under way in a mount.
type loadCount struct {
	mu    sync.Mutex
	n     int
	ended chan struct{} // closed when a load ends; nil while nobody waits
}

func (c *loadCount) begin() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.n++
}

func (c *loadCount) end() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.n--
	if c.ended != nil {
		close(c.ended)
		c.ended = nil
	}
}

func (c *loadCount) waitUntilFewerThan(limit int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.n >= limit {
		if c.ended == nil {
			c.ended = make(chan struct{})
		}
		ended := c.ended
		c.mu.Unlock()
		<-ended
		c.mu.Lock()
	}
}
