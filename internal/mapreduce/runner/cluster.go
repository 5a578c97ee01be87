package runner

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"mrfs/internal/mapreduce/engine"
	"mrfs/internal/output/spool"
	"mrfs/store"
)

// On a cluster a phase goes in rounds. A round is a directory that the nodes
// share: the runner puts an order there for each worker, and the workers leave
// messages. Removing it withdraws the round, and stops workers that the cluster
// has lost track of.

// WorkCommand is the hidden command that calls [Work] with its two arguments.
const WorkCommand = "work"

const (
	ordersDir   = "orders"
	messagesDir = "messages"
	// Schedulers are slow to start a worker, so each gets several tasks, but
	// there are enough of them to finish close together.
	workersPerSlot = 4
	// A round ends early if this many tasks fail before any succeeds, or a
	// broken command would run on all of the input once for each retry.
	hopeless = 8
	// Once every task has reported, the cluster has this long to end its job by
	// itself, and record it as a success.
	lingerLimit = 30 * time.Second
)

// An order is one worker's part of a round.
type order struct {
	Spec  spec
	Tasks []task
}

// A message is a worker's news. One of its parts is set.
type message struct {
	Report       *report
	Warning      string
	Task, Status string
}

// checkReach refuses the paths that this kind of cluster never sees.
func (r *run) checkReach() error {
	paths := r.Plan.Paths()
	for _, o := range r.Outputs.Outputs {
		paths = append(paths, o.Dir)
	}
	if i := slices.IndexFunc(paths, store.IsLocal); i >= 0 && r.kind.OnlyHDFS {
		return fmt.Errorf("the nodes cannot see %s; with --engine %s, inputs and outputs must be on HDFS, as in hdfs:///path", paths[i], r.Engine)
	}
	return nil
}

// makeScratch makes the directory where a job with no output keeps its tasks'
// files. Nodes must see it, and do not share the system's temporary directory.
func (r *run) makeScratch() (dir string, remove func(), err error) {
	if r.kind.OnlyHDFS {
		home, err := r.HomeOnHDFS()
		dir = store.Join(home, ".mrfs-"+rand.Text())
		return dir, func() { _ = store.RemoveAll(r.store, dir) }, err
	}
	parent := r.Outputs.Tmp
	if r.kind.Remote && r.tmpIsDefault() {
		parent = r.spec.Dir
	}
	local, err := spool.NewDir(parent)
	if err != nil {
		return "", nil, err
	}
	return local.Path, func() { _ = local.Remove() }, nil
}

func (r *run) tmpIsDefault() bool { return r.Outputs.Tmp == store.Join(os.TempDir()) }

// ship copies the files that go with the tasks to where the nodes see them.
func (r *run) ship() error {
	shared := r.spec.Outputs.SharedDir()
	if err := store.RemoveAll(r.store, shared); err != nil { // a dead runner's rounds too
		return err
	}
	dir := store.Join(shared, "files")
	if err := r.store.Mkdir(dir); err != nil {
		return err
	}
	for i, file := range r.spec.Files {
		r.spec.Files[i].Location = store.Join(dir, strconv.Itoa(i))
		if err := copyFile(r.store, file.Location, r.spec.Files[i].Location); err != nil {
			return err
		}
	}
	return nil
}

// runOnCluster tries the unfinished tasks, round after round. A task that was
// lost with its worker has not failed, so only rounds that get nowhere count.
func (p *phase) runOnCluster() error {
	for i, t := range p.tasks {
		if t.Split != nil && p.results[i] == nil && p.ctx.Err() == nil {
			pinned, err := p.opener.Pin(*t.Split)
			if err != nil {
				return err
			}
			p.tasks[i].Split = &pinned
		}
	}
	for barren := 0; p.left > 0 && p.ctx.Err() == nil; {
		left, retries := p.left, p.totals.retries
		lost := p.runRound(p.unfinished())
		if lost != nil && !errors.Is(lost, engine.ErrLost) {
			return lost
		}
		if err := p.takeCommitted(); err != nil || p.ctx.Err() != nil {
			return err
		}
		if p.left == left && p.totals.retries == retries {
			if barren++; barren > p.Retries {
				t := p.unfinished()[0]
				return fmt.Errorf("task %s (%s) gave no result in %s: %w", t.name(), t.source(), count(barren, "attempt"),
					cmp.Or(lost, errors.New("the cluster's job ended without running it")))
			}
		}
		if lost != nil && p.left > 0 {
			p.display.say(fmt.Sprintf("warning: %v; trying again", lost))
		}
		for i := range p.tasks {
			p.tasks[i].Attempt++
		}
	}
	return nil
}

func (p *phase) runRound(tasks []task) error {
	batch := engine.Batch{Name: "mrfs-" + p.name + "-" + strings.ToLower(rand.Text()[:8]), AtOnce: p.Jobs, Args: p.EngineArgs, Store: p.store}
	batch.Size = min(len(tasks), p.kind.MaxBatch)
	if p.Jobs > 0 {
		batch.Size = min(batch.Size, p.Jobs*workersPerSlot)
	}
	batch.Dir = store.Join(p.spec.Outputs.SharedDir(), batch.Name)
	batch.Command = []string{WorkCommand, batch.Dir}
	defer store.RemoveAll(p.store, batch.Dir) //nolint:errcheck // what is left goes with the job's _temporary
	if err := p.writeOrders(batch, tasks); err != nil {
		return err
	}

	ctx, cancel := context.WithCancel(p.ctx)
	defer cancel()
	ended := make(chan error, 1)
	go func() { ended <- p.kind.Run(ctx, batch) }()
	left, retries := p.left, p.totals.retries
	var allReported time.Time
	for poll := 100 * time.Millisecond; ; poll = min(poll+poll/16, 2*time.Second) {
		select {
		case err := <-ended:
			return cmp.Or(p.readMessages(batch.Dir), err)
		case <-time.After(poll):
		}
		// The store may be back by the round's end; if not, that read says so.
		_ = p.readMessages(batch.Dir)
		finished, failed := left-p.left, p.totals.retries-retries
		switch {
		case finished == 0 && failed >= hopeless:
			cancel()
		case finished+failed < len(tasks):
		case allReported.IsZero():
			allReported = time.Now()
		case time.Since(allReported) > lingerLimit:
			cancel()
		}
	}
}

// writeOrders deals the tasks out in turn, so that early ones finish early.
func (p *phase) writeOrders(batch engine.Batch, tasks []task) error {
	if err := cmp.Or(p.store.Mkdir(store.Join(batch.Dir, ordersDir)), p.store.Mkdir(store.Join(batch.Dir, messagesDir))); err != nil {
		return err
	}
	for i := range batch.Size {
		o := order{Spec: p.spec}
		if p.tmpIsDefault() {
			o.Spec.Tmp = "" // clusters give each job its own, on a disk meant for it
		}
		for next := i; next < len(tasks); next += batch.Size {
			o.Tasks = append(o.Tasks, tasks[next])
		}
		data, err := encode(o)
		if err == nil {
			err = store.WriteFile(p.store, store.Join(batch.Dir, ordersDir, strconv.Itoa(i)), data)
		}
		if err = cmp.Or(err, context.Cause(p.ctx)); err != nil {
			return err
		}
	}
	return nil
}

func (p *phase) readMessages(round string) error {
	entries, err := p.store.List(store.Join(round, messagesDir))
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if store.Hidden(path.Base(entry.Path)) { // still being written
			continue
		}
		var m message
		if err := readMessage(p.store, entry.Path, &m); err != nil {
			return err
		}
		if err := p.store.Remove(entry.Path); err != nil {
			return err
		}
		switch {
		case m.Report != nil:
			p.take(*m.Report)
		case m.Warning != "":
			p.display.warn(m.Warning)
		default:
			p.display.setStatus(m.Task, m.Status)
		}
	}
	return nil
}

func readMessage(st store.Store, loc string, v any) error {
	data, err := store.ReadFile(st, loc)
	if err != nil {
		return err
	}
	if err := decode(data, v); err != nil {
		return fmt.Errorf("%s: %w", loc, err)
	}
	return nil
}
