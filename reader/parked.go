package reader

import (
	"runtime"
	"slices"
	"sync"
)

// parked keeps decoders where a run of records ended. Without them each run of a
// gzip file would decode all the runs before it. A decoder may take many megabytes,
// so all files share one short list, from which the oldest goes first.
var parked struct {
	sync.Mutex
	windows []parkedWindow
}

type parkedWindow struct {
	file *File
	*window
}

func maxParked() int { return max(8, 2*runtime.GOMAXPROCS(0)) }

func (w *window) hasMore() bool { return w.err == nil || w.atEOF() && w.lo < w.hi }

// unpark returns the file's window nearest before a mark, or nil.
func (f *File) unpark(at Mark) *window {
	parked.Lock()
	defer parked.Unlock()
	nearest := -1
	for i, p := range parked.windows {
		if p.file == f && p.pos <= at.Offset && (nearest < 0 || p.pos > parked.windows[nearest].pos) {
			nearest = i
		}
	}
	if nearest < 0 {
		return nil
	}
	w := parked.windows[nearest].window
	parked.windows = slices.Delete(parked.windows, nearest, nearest+1)
	return w
}

func (f *File) park(w *window) {
	parked.Lock()
	defer parked.Unlock()
	parked.windows = append(parked.windows, parkedWindow{f, w})
	if len(parked.windows) > maxParked() {
		parked.windows[0].close()
		parked.windows = slices.Delete(parked.windows, 0, 1)
	}
}
