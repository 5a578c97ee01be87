package tree

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"time"

	"mrfs/internal/output/commit"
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
	return commit.Refuse(syscall.EPERM, "%s cannot be %s: it was delivered and its spool dropped; raise --cache-size",
		path.Join(n.output.Name, n.rel()), verb)
}

func (n *Node) uncount() {
	n.tree.spooled -= n.counted
	n.counted = 0
	if n.droppable != nil {
		n.tree.droppable.Remove(n.droppable)
		n.droppable = nil
	}
}

func (n *Node) dropSpool() {
	n.uncount()
	if n.spool != "" {
		_ = os.Remove(n.spool) // failing that, it goes with its directory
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
	if t.workers < t.maxWorkers {
		t.workers++
		go t.work()
	}
}

func (t *Tree) dropOldest() {
	for e := t.droppable.Front(); e != nil && t.spooled > t.cacheSize; {
		n := e.Value.(*Node)
		e = e.Next()
		if n.handles == 0 {
			n.dropSpool()
		}
	}
}

func (t *Tree) work() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for len(t.queue) > 0 {
		n := t.queue[0]
		t.queue = t.queue[1:]
		if wait := time.Until(n.due); wait > 0 && !t.sealed && t.spooled <= t.cacheSize {
			t.unlocked(func() { time.Sleep(wait) })
		}
		n.due = time.Time{}
		if n.spool != "" && n.writers == 0 && n.settled != n.version && !t.stopped() {
			t.deliver(n)
		}
	}
	t.workers--
	t.broadcast()
}

func (t *Tree) unlocked(fn func()) {
	t.mu.Unlock()
	defer t.mu.Lock()
	fn()
}

func (t *Tree) deliver(n *Node) {
	version, rel, size := n.version, n.rel(), n.size
	ctx, cancel := context.WithCancel(t.ctx)
	defer cancel()
	n.cutShort = cancel
	var pieces []*commit.Piece
	file, err := os.Open(n.spool)
	if err == nil {
		t.unlocked(func() {
			pieces, err = n.dir.Stage.Deliver(ctx, n.output, rel, file, size)
			_ = file.Close()
		})
	}
	if n.version != version || t.stopped() {
		t.unlocked(func() { _ = n.dir.Withdraw(pieces) }) // failing that, they go with the job's work
		return
	}
	if err == nil {
		err = n.replacePieces(pieces)
	}
	if err == nil && !n.dir.Renames() {
		t.unlocked(func() { err = n.dir.Complete(pieces) })
	}
	n.settled = max(n.settled, version)
	if err != nil {
		name := path.Join(n.output.Name, rel)
		_ = t.failLocked(fmt.Errorf("delivering %s: %w", name, err))
		if t.onDelivery != nil {
			t.onDelivery(name, err)
		}
	}
	if n.version == version && n.spool != "" { // it may have been written to, or removed, while it was completed
		n.droppable = t.droppable.PushBack(n)
	}
	t.dropOldest()
	t.broadcast()
}

func (n *Node) replacePieces(pieces []*commit.Piece) error {
	older := n.pieces
	if err := n.dir.Add(pieces, older); err != nil {
		n.pieces = slices.Concat(older, pieces)
		return err
	}
	n.pieces = pieces
	return n.dir.Withdraw(older)
}
