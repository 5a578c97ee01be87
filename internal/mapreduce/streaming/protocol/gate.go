package protocol

import (
	"io"
	"sync"
)

// A gate drops what a reducer writes if it gets no record, as Hadoop does: the
// part file of an empty partition is empty, even from wc -l.
type gate struct {
	once    sync.Once
	decided chan struct{}
	open    bool
}

// newGate returns a gate that holds the reducer's output back until its input
// has begun or ended.
func newGate() *gate { return &gate{decided: make(chan struct{})} }

func (g *gate) decide(open bool) {
	g.once.Do(func() {
		g.open = open
		close(g.decided)
	})
}

// feed has write give the reducer its input.
func (g *gate) feed(stdin io.Writer, write func(io.Writer) error) error {
	defer g.decide(false)
	return write(writerFunc(func(data []byte) (int, error) {
		if len(data) > 0 {
			g.decide(true)
		}
		return stdin.Write(data)
	}))
}

// stdout returns the writer through which the reducer's output reaches w.
func (g *gate) stdout(w io.Writer) io.Writer {
	return writerFunc(func(data []byte) (int, error) {
		if <-g.decided; !g.open {
			return len(data), nil
		}
		return w.Write(data)
	})
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(data []byte) (int, error) { return f(data) }
