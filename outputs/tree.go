package outputs

import (
	"container/list"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"mrfs/internal/output/spool"
)

// A tree is the files that a job writes by name, as through a mount. One lock
// guards it and all its nodes; reads, writes and deliveries run outside it.
type tree struct {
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

	spools     *spool.Dir
	lastSpool  int
	spooled    int64     // bytes in spools that nobody is writing
	droppable  list.List // of delivered *Node, oldest first
	queue      []*Node
	workers    int
	onDelivery func(name string, err error)
}

func newTree(tmp string, cacheSize int64) *tree {
	t := &tree{tmp: tmp, cacheSize: cacheSize, changed: make(chan struct{}), writing: map[*Node]bool{}}
	t.ctx, t.cancel = context.WithCancel(context.Background())
	return t
}

func (t *tree) stopped() bool { return t.ctx.Err() != nil }

func (t *tree) addRoot(f *format, d *dir) {
	t.roots = append(t.roots, &Node{tree: t, format: f, dir: d, children: map[string]*Node{}, perm: 0o755, modified: time.Now()})
}

// Roots returns each output's top directory, in the order of Config.Outputs.
func (j *Job) Roots() []*Node { return slices.Clone(j.files.roots) }

// OnFailedDelivery has report called for each closed file that cannot be
// delivered, with its name as [Node.Path] gives it. No call is there to return
// that error to. report must not use the job.
func (j *Job) OnFailedDelivery(report func(name string, err error)) {
	j.files.mu.Lock()
	defer j.files.mu.Unlock()
	j.files.onDelivery = report
}

// Failure is the first write or delivery that failed, or nil.
func (j *Job) Failure() error { return j.files.failure() }

func (t *tree) failure() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.err
}

// fail records err, if there is one, and returns it.
func (t *tree) fail(err error) error {
	if err == nil {
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.failLocked(err)
}

func (t *tree) failLocked(err error) error {
	if t.err == nil {
		t.err = err
	}
	return err
}

func (t *tree) broadcast() {
	close(t.changed)
	t.changed = make(chan struct{})
}

// waitFor is called, and returns, with the lock held.
func (t *tree) waitFor(ctx context.Context, done func() bool) error {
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

func (t *tree) noWriters() bool { return len(t.writing) == 0 }

func (t *tree) idle() bool { return t.workers == 0 }

func (t *tree) stillOpen() error {
	const most = 5
	var names []string
	for n := range t.writing {
		names = append(names, n.format.Name+"/"+n.rel())
	}
	slices.Sort(names)
	if len(names) > most {
		names = append(names[:most], fmt.Sprintf("and %d more", len(names)-most))
	}
	return refusal{syscall.EBUSY, "not committed: still open for writing: " + strings.Join(names, ", ") + "; let the writers end first"}
}

// WaitForWriters waits until no file is open for writing. If ctx ends first, the
// error names the files.
func (j *Job) WaitForWriters(ctx context.Context) error {
	t := j.files
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.waitFor(ctx, t.noWriters) != nil {
		return t.stillOpen()
	}
	return nil
}

// closeLag is allowed for a close to arrive: FUSE reports it after it has returned.
const closeLag = time.Second

func (t *tree) awaitCloses(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, closeLag)
	defer cancel()
	_ = t.waitFor(ctx, t.noWriters)
}

// Sync waits until every closed file is in its store, and returns the job's [Job.Failure].
func (j *Job) Sync(ctx context.Context) error {
	t := j.files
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

// seal refuses further changes, and waits for the deliveries.
func (t *tree) seal(ctx context.Context) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.noWriters() {
		return t.stillOpen()
	}
	t.sealed = true
	return t.waitFor(ctx, t.idle)
}

func (t *tree) unseal() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.sealed = t.stopped()
}

// stop ends all changes for good. With deliver, closed files that would show in
// their directory get there first.
func (t *tree) stop(deliver bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.sealed = true
	if deliver {
		t.awaitCloses(context.Background())
		t.queue = slices.DeleteFunc(t.queue, func(n *Node) bool { return !n.dir.direct })
		_ = t.waitFor(context.Background(), t.idle)
	}
	t.queue = nil
	t.cancel()
	t.broadcast()
	_ = t.waitFor(context.Background(), t.idle)
}

func (t *tree) removeSpools() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.spools == nil {
		return nil
	}
	return t.spools.Remove()
}

// walk visits every node, in name order.
func (t *tree) walk(visit func(*Node)) {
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

// pieces returns what the files have become, in their order.
func (t *tree) pieces() (all []*piece, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.walk(func(n *Node) {
		if len(n.pieces) > 0 && inPlace(n.format) && err == nil {
			err = n.measureInPlace()
		}
		all = append(all, n.pieces...)
	})
	return all, err
}

func (n *Node) measureInPlace() error {
	info, err := n.dir.st.Stat(n.pieces[0].At)
	if err == nil && info.Size != n.size {
		err = fmt.Errorf("%s has %d bytes, but %d were written through the mount", info.Path, info.Size, n.size)
	}
	n.pieces[0].Size = n.size
	return err
}

func (t *tree) packs() (packs []*piece) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.walk(func(n *Node) {
		if n.format.Joined() {
			packs = append(packs, n.pieces...)
		}
	})
	return packs
}

// subdirs returns the directories that were made in d. In a routed output they
// only name writers.
func (t *tree) subdirs(d *dir) (rels []string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.walk(func(n *Node) {
		if n.dir == d && n.isDir() && n.parent != nil && !n.format.Routed() {
			rels = append(rels, n.rel())
		}
	})
	return rels
}
