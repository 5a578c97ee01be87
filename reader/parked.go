package reader

import (
	"runtime"
	"slices"
	"sync"
)

// parkedWindows keeps decoders where a run of records ended. Without them each
// run of a gzip file would decode all the runs before it.
type parkedWindows struct {
	mu      sync.Mutex
	windows []*window // by position
}

func (w *window) hasMore() bool { return w.err == nil || w.atEOF() && w.lo < w.hi }

// take returns the window nearest before a mark, or nil.
func (p *parkedWindows) take(at Mark) *window {
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, w := range slices.Backward(p.windows) {
		if w.pos <= at.Offset {
			p.windows = slices.Delete(p.windows, i, i+1)
			return w
		}
	}
	return nil
}

func (p *parkedWindows) put(w *window) {
	p.mu.Lock()
	defer p.mu.Unlock()
	i := 0
	for i < len(p.windows) && p.windows[i].pos < w.pos {
		i++
	}
	p.windows = slices.Insert(p.windows, i, w)
	if len(p.windows) > 2*runtime.GOMAXPROCS(0) {
		p.windows[0].close()
		p.windows = slices.Delete(p.windows, 0, 1)
	}
}
