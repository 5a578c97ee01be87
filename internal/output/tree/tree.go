// Package tree is a job's outputs as directories that tools write by name, as
// through a mount.
//
// A file that is stored verbatim on a local disk is written in place. Any other
// goes to a spool, and is delivered after its last close.
package tree

import (
	"container/list"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"mrfs/internal/output/commit"
	"mrfs/internal/output/encode"
	"mrfs/internal/output/spool"
)

// ErrEnded refuses a change that comes too late.
var ErrEnded = commit.Refuse(syscall.EROFS, "the job's outputs are closed")

// A Tree is the files that a job writes by name, as through a mount. One lock
// guards it and all its nodes; reads, writes and deliveries run outside it.
type Tree struct {
	tmp       string
	cacheSize int64
	// ctx ends, under the lock, when the tree is stopped.
	ctx    context.Context
	cancel func()

	mu      sync.Mutex
	changed chan struct{} // closed and replaced whenever a wait may be over
	roots   []*Node
	writing map[*Node]bool
	sealed  bool
	err     error

	spools              *spool.Dir
	lastSpool           int
	spooled             int64     // bytes in spools that nobody is writing
	droppable           list.List // of delivered *Node, oldest first
	queue               []*Node
	workers, maxWorkers int
	onDelivery          func(name string, err error)
}

// New returns a tree whose spools lie under tmp, and are bounded by cacheSize.
func New(tmp string, cacheSize int64) *Tree {
	t := &Tree{tmp: tmp, cacheSize: cacheSize, changed: make(chan struct{}), writing: map[*Node]bool{}}
	t.ctx, t.cancel = context.WithCancel(context.Background())
	return t
}

func (t *Tree) stopped() bool { return t.ctx.Err() != nil }

// AddRoot adds an output's top directory.
func (t *Tree) AddRoot(o *encode.Output, d *commit.Dir) {
	t.roots = append(t.roots, &Node{tree: t, output: o, dir: d, children: map[string]*Node{}, perm: 0o755, modified: time.Now()})
	t.maxWorkers = max(t.maxWorkers, d.Traits().Changes, 1)
}

// Roots returns those directories, in order.
func (t *Tree) Roots() []*Node { return slices.Clone(t.roots) }

// OnFailedDelivery has report called, under the tree's lock, for each file that cannot be delivered.
func (t *Tree) OnFailedDelivery(report func(name string, err error)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.onDelivery = report
}

// Failure is the first write or delivery that failed, or nil.
func (t *Tree) Failure() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.err
}

// fail records err, if there is one, and returns it.
func (t *Tree) fail(err error) error {
	if err == nil {
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.failLocked(err)
}

func (t *Tree) failLocked(err error) error {
	if t.err == nil {
		t.err = err
	}
	return err
}

func (t *Tree) broadcast() {
	close(t.changed)
	t.changed = make(chan struct{})
}

// waitFor is called, and returns, with the lock held.
func (t *Tree) waitFor(ctx context.Context, done func() bool) error {
	for !done() {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		changed := t.changed
		t.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
		}
		t.mu.Lock()
	}
	return nil
}

func (t *Tree) noWriters() bool { return len(t.writing) == 0 }

func (t *Tree) idle() bool { return t.workers == 0 }

func (t *Tree) stillOpen() error {
	const most = 5
	var names []string
	for n := range t.writing {
		names = append(names, n.output.Name+"/"+n.rel())
	}
	slices.Sort(names)
	if len(names) > most {
		names = append(names[:most], fmt.Sprintf("and %d more", len(names)-most))
	}
	return commit.Refuse(syscall.EBUSY, "not committed: still open for writing: %s; let the writers end first", strings.Join(names, ", "))
}

// WaitForWriters waits until no file is open for writing. If ctx ends first, the
// error names the files.
func (t *Tree) WaitForWriters(ctx context.Context) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.waitFor(ctx, t.noWriters) != nil {
		return t.stillOpen()
	}
	return nil
}

// closeLag is allowed for a close to arrive: FUSE reports it after it has returned.
const closeLag = time.Second

func (t *Tree) awaitCloses(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, closeLag)
	defer cancel()
	_ = t.waitFor(ctx, t.noWriters)
}

// Sync waits until every closed file is in its store, and returns the tree's Failure.
func (t *Tree) Sync(ctx context.Context) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.awaitCloses(ctx)
	// Only files that are closed by now, or busy writers could keep us waiting for ever.
	due := map[*Node]int{}
	t.walk(func(n *Node) {
		if n.writers == 0 && n.settled != n.version {
			due[n] = n.version
		}
	})
	for n, version := range due {
		if err := t.waitFor(ctx, func() bool { return n.version != version || n.settled == version || t.stopped() }); err != nil {
			return err
		}
	}
	return t.err
}

// Seal refuses further changes, and waits for the deliveries.
func (t *Tree) Seal(ctx context.Context) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.noWriters() {
		return t.stillOpen()
	}
	t.sealed = true
	return t.waitFor(ctx, t.idle)
}

// Unseal allows changes again, after a commit that failed.
func (t *Tree) Unseal() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.sealed = t.stopped()
}

// Stop ends all changes for good. With deliver, closed files that would show in
// their directory get there first. The spools are then removed.
func (t *Tree) Stop(deliver bool) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.sealed = true
	if deliver {
		t.awaitCloses(context.Background())
		t.queue = slices.DeleteFunc(t.queue, func(n *Node) bool { return !n.dir.Plain })
		_ = t.waitFor(context.Background(), t.idle)
	}
	t.queue = nil
	t.cancel()
	t.broadcast()
	_ = t.waitFor(context.Background(), t.idle)
	if t.spools == nil {
		return nil
	}
	return t.spools.Remove()
}

// walk visits every node, in name order.
func (t *Tree) walk(visit func(*Node)) {
	for _, root := range t.roots {
		root.walk(visit)
	}
}

func (n *Node) walk(visit func(*Node)) {
	visit(n)
	for _, name := range slices.Sorted(maps.Keys(n.children)) {
		n.children[name].walk(visit)
	}
}

// Content returns what the files have become, in their order, and the directories
// that were made. Those of a routed output only name writers, and are left out.
func (t *Tree) Content() (c commit.Content, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	c.Subdirs = map[*commit.Dir][]string{}
	t.walk(func(n *Node) {
		if len(n.pieces) > 0 && n.inPlace() && err == nil {
			err = n.measureInPlace()
		}
		if n.isDir() && !n.output.Routed() {
			c.Subdirs[n.dir] = append(c.Subdirs[n.dir], n.rel())
		}
		c.Pieces = append(c.Pieces, n.pieces...)
	})
	return c, err
}

func (n *Node) measureInPlace() error {
	p := n.pieces[0]
	info, err := os.Stat(p.At)
	if err == nil && info.Size() != n.size {
		err = fmt.Errorf("%s has %d bytes, but %d were written through the mount", p.At, info.Size(), n.size)
	}
	p.Size = n.size
	return err
}

// Packs returns the routed records that wait to be joined.
func (t *Tree) Packs() (packs []*commit.Piece) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.walk(func(n *Node) {
		if n.output.Joined() {
			packs = append(packs, n.pieces...)
		}
	})
	return packs
}
