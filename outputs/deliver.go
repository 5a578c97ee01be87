package outputs

import (
	"context"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"time"

	"mrfs/internal/output/spool"
)

// This file is about spools: they take a file's bytes until it is closed, and are
// then delivered, which is to say encoded, routed and stored.

// deliveryDelay lets a loop of `echo >> f` end before the whole file is sent again.
const deliveryDelay = 50 * time.Millisecond

func (n *Node) newSpool() (err error) {
	t := n.tree
	if t.spools == nil {
		if t.spools, err = spool.NewDir(t.tmp); err != nil {
			return err
		}
	}
	t.lastSpool++
	name := filepath.Join(t.spools.Path, strconv.Itoa(t.lastSpool))
	if err := os.WriteFile(name, nil, 0o600); err != nil {
		return fmt.Errorf("%w; choose another --tmp", err)
	}
	n.spool = name
	return nil
}

// dropped reports whether only what the file delivered is left of it.
func (n *Node) dropped() bool { return !n.isDir() && n.open == nil && n.local() == "" }

func (n *Node) errDropped(verb string) error {
	return refusal{syscall.EPERM, fmt.Sprintf("%s cannot be %s: it was delivered and its spool dropped; raise --cache-size",
		path.Join(n.format.Name, n.rel()), verb)}
}

func (n *Node) uncount() {
	n.tree.spooled -= n.counted
	if n.counted = 0; n.droppable != nil {
		n.tree.droppable.Remove(n.droppable)
		n.droppable = nil
	}
}

func (n *Node) dropSpool() {
	if n.uncount(); n.spool != "" {
		_ = os.Remove(n.spool) // or it goes with its directory
		n.spool = ""
	}
}

// touch makes any delivery of the file so far, or under way, a stale one.
func (n *Node) touch() {
	if n.spool != "" {
		n.uncount()
		n.version++
		if n.cutShort != nil {
			n.cutShort()
		}
		n.tree.broadcast()
	}
}

// enqueue has the file delivered, if it is spooled and nobody is writing it.
func (n *Node) enqueue() {
	t := n.tree
	if n.spool == "" || n.writers > 0 || t.stopped() {
		return
	}
	t.spooled += n.size - n.counted
	n.counted = n.size
	t.dropOldest()
	if n.due.IsZero() {
		n.due, t.queue = time.Now().Add(deliveryDelay), append(t.queue, n)
	}
	if t.workers < storeCalls {
		t.workers++
		go t.work()
	}
}

func (t *tree) dropOldest() {
	for e := t.droppable.Front(); e != nil && t.spooled > t.cacheSize; {
		n := e.Value.(*Node)
		if e = e.Next(); n.handles == 0 {
			n.dropSpool()
		}
	}
}

func (t *tree) work() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for len(t.queue) > 0 {
		n := t.queue[0]
		t.queue = t.queue[1:]
		if wait := time.Until(n.due); wait > 0 && !t.sealed && t.spooled <= t.cacheSize {
			t.unlocked(func() { time.Sleep(wait) })
		}
		if n.due = (time.Time{}); n.spool != "" && n.writers == 0 && n.settled != n.version && !t.stopped() {
			t.deliver(n)
		}
	}
	t.workers--
	t.broadcast()
}

func (t *tree) unlocked(fn func()) {
	t.mu.Unlock()
	defer t.mu.Lock()
	fn()
}

func (t *tree) deliver(n *Node) {
	version, rel, size := n.version, n.rel(), n.size
	ctx, cancel := context.WithCancel(t.ctx)
	defer cancel()
	n.cutShort = cancel
	var pieces []*piece
	file, err := os.Open(n.spool)
	if err == nil {
		t.unlocked(func() {
			pieces, err = n.encode(ctx, rel, file, size)
			_ = file.Close()
		})
	}
	if n.version != version || t.stopped() {
		t.unlocked(func() { _ = n.dir.withdraw(pieces) }) // or they go with _temporary
		return
	}
	if err == nil {
		err = n.replacePieces(pieces)
	}
	if n.settled = version; err != nil {
		name := path.Join(n.format.Name, rel)
		_ = t.failLocked(fmt.Errorf("delivering %s: %w", name, err))
		if t.onDelivery != nil {
			t.onDelivery(name, err)
		}
	}
	n.droppable = t.droppable.PushBack(n)
	t.dropOldest()
	t.broadcast()
}

func (n *Node) encode(ctx context.Context, rel string, file *os.File, size int64) ([]*piece, error) {
	f, stage := n.format, n.dir.stage
	if !f.Routed() {
		p, err := stage.put(f, rel+f.Ext, func(w io.Writer) error { return pour(ctx, f.Unrouted(w), file, size) })
		return []*piece{p}, err
	}
	sink, err := stage.newSink(f, rel)
	if err != nil {
		return nil, err
	}
	return sink.end(ctx, pour(ctx, sink.writer(f, rel, rel), file, size))
}

func (n *Node) replacePieces(pieces []*piece) error {
	older := n.pieces
	if n.dir.direct {
		if err := n.dir.show(pieces, older); err != nil {
			n.pieces = slices.Concat(older, pieces)
			return err
		}
	}
	n.pieces = pieces
	return n.dir.withdraw(older)
}
