package fsnode

import (
	"context"
	"maps"
	"sync"
	"time"
)

// An appender's unfinished line is held until the last copy of its descriptor is
// closed. FUSE makes that moment hard to see. Flush comes with the close of any
// copy, and before close returns. Release comes only with the last, but after
// close has returned, so the next command's calls can overtake it. In
//
//	printf aa >> f; printf 'a\n' >> f
//
// the second command must therefore wait to learn what became of the first's handle.

// releaseLag is how long a call waits for a Release that may never come.
const releaseLag = time.Second

// flushedLines are the handles of one file that were flushed with an unfinished
// line, and have been neither written nor released since.
type flushedLines struct {
	mu      sync.Mutex
	handles map[*outHandle]doubt
}

// A doubt is whether a Flush came from the last copy of a descriptor. It is done
// once that is known, or once a later Flush has taken its place.
type doubt struct {
	context.Context
	resolve func()
}

func (l *flushedLines) add(h *outHandle) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.removeLocked(h)
	if l.handles == nil {
		l.handles = map[*outHandle]doubt{}
	}
	ctx, resolve := context.WithCancel(context.Background())
	l.handles[h] = doubt{ctx, resolve}
}

func (l *flushedLines) remove(h *outHandle) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.removeLocked(h)
}

func (l *flushedLines) removeLocked(h *outHandle) {
	if d, ok := l.handles[h]; ok {
		d.resolve()
		delete(l.handles, h)
	}
}

func (l *flushedLines) snapshot() map[*outHandle]doubt {
	l.mu.Lock()
	defer l.mu.Unlock()
	return maps.Clone(l.handles)
}

// awaitClosed returns once each handle that is wholly closed has landed its line.
func (l *flushedLines) awaitClosed() {
	for h, d := range l.snapshot() {
		if d.Err() != nil || !h.holdsLine() {
			continue
		}
		// A descriptor that is still open is most often with one of these two.
		position := h.position.Load()
		if !hasOpenAt(h.opener, h.file.pathInMount(), position) && !hasOpenAt(h.appender.Load(), h.file.pathInMount(), position) {
			select {
			case <-d.Done():
			case <-time.After(releaseLag):
			}
		}
		d.resolve()
	}
}
