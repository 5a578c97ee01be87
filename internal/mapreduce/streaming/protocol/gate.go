package protocol

import (
	"io"
	"sync"
)

// A Gate drops what a reducer writes if it gets no record, as Hadoop does: the
// part file of an empty partition is empty, even from wc -l.
type Gate struct {
	once    sync.Once
	decided chan struct{}
	open    bool
}

// NewGate returns a Gate that holds the reducer's output back until its input
// has begun or ended.
func NewGate() *Gate { return &Gate{decided: make(chan struct{})} }

func (g *Gate) decide(open bool) {
	g.once.Do(func() {
		g.open = open
		close(g.decided)
	})
}

// Feed has write give the reducer its input.
func (g *Gate) Feed(stdin io.Writer, write func(io.Writer) error) error {
	defer g.decide(false)
	return write(writerFunc(func(data []byte) (int, error) {
		if len(data) > 0 {
			g.decide(true)
		}
		return stdin.Write(data)
	}))
}

// Stdout returns the writer through which the reducer's output reaches w.
func (g *Gate) Stdout(w io.Writer) io.Writer {
	return writerFunc(func(data []byte) (int, error) {
		if <-g.decided; !g.open {
			return len(data), nil
		}
		return w.Write(data)
	})
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(data []byte) (int, error) { return f(data) }
