package runner

import (
	"cmp"
	"context"
	"crypto/rand"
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

// On a cluster a stage goes in rounds. A round is a directory that the nodes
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
	paths := slices.DeleteFunc(r.Plan.Paths(), r.Pipes.Has) // Pipes are shipped.
	for _, o := range r.Outputs.Outputs {
		paths = append(paths, o.Dir)
	}
	onlyHere := func(loc string) bool { return store.TraitsOf(r.store, loc).OSPaths }
	if i := slices.IndexFunc(paths, onlyHere); i >= 0 && r.engine.OnlyHDFS {
		return fmt.Errorf("the nodes cannot see %s; with --engine %s, inputs and outputs must be on HDFS or S3, as in hdfs:///path", paths[i], r.Engine)
	}
	return nil
}

// makeScratch makes the directory where a job with no output keeps its tasks'
// files. Nodes must see it, and do not share the system's temporary directory.
func (r *run) makeScratch() (dir string, remove func(), err error) {
	if r.engine.OnlyHDFS {
		home, err := r.HomeOnHDFS()
		dir = store.Join(home, ".mrfs-"+rand.Text())
		return dir, func() { _ = store.RemoveAll(r.store, dir) }, err
	}
	parent := r.Outputs.Tmp
	if r.engine.Remote && r.tmpIsDefault() {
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
	return r.shipPipes(dir)
}

// clusterRound deals the waiting tasks to one batch of workers, and takes their reports.
func (s *scheduler) clusterRound() error {
	tasks := s.all()
	for i, t := range tasks {
		if t.Split != nil && s.ctx.Err() == nil {
			pinned, err := s.opener.Pin(*t.Split)
			if err != nil {
				return err
			}
			tasks[i].Split = &pinned
		}
	}
	if s.ctx.Err() != nil {
		return nil
	}
	batch := engine.Batch{Name: "mrfs-" + s.kind.String() + "-" + strings.ToLower(rand.Text()[:8]), AtOnce: s.Jobs, Args: s.EngineArgs, Store: s.store}
	batch.Size = min(len(tasks), s.engine.MaxBatch)
	if s.Jobs > 0 {
		batch.Size = min(batch.Size, s.Jobs*workersPerSlot)
	}
	batch.Dir = store.Join(s.spec.Outputs.SharedDir(), batch.Name)
	// Hadoop itself reads the round's list of workers, and may know nothing of the object store.
	if _, foreign := store.As[store.ObjectStore](s.store, batch.Dir); foreign && s.engine.OnlyHDFS {
		home, err := s.HomeOnHDFS()
		if err != nil {
			return err
		}
		batch.Dir = store.Join(home, "."+batch.Name)
	}
	batch.Command = slices.Concat([]string{WorkCommand}, s.WorkFlags, []string{batch.Dir})
	defer store.RemoveAll(s.store, batch.Dir) //nolint:errcheck // what is left goes with the job's _temporary
	if err := s.writeOrders(batch, tasks); err != nil {
		return err
	}

	ctx, cancel := context.WithCancel(s.ctx)
	defer cancel()
	ended := make(chan error, 1)
	go func() { ended <- s.engine.Run(ctx, batch) }()
	finishedBefore, retriesBefore := s.totals.finished.Load(), s.totals.retries.Load()
	var allReported time.Time
	for poll := 100 * time.Millisecond; ; poll = min(poll+poll/16, 2*time.Second) {
		select {
		case err := <-ended:
			return cmp.Or(s.readMessages(batch.Dir), err)
		case <-time.After(poll):
		}
		// The store may be back by the round's end; if not, that read says so.
		_ = s.readMessages(batch.Dir)
		finished, failed := s.totals.finished.Load()-finishedBefore, s.totals.retries.Load()-retriesBefore
		switch {
		case finished == 0 && failed >= hopeless:
			cancel()
		case finished+failed < int64(len(tasks)):
		case allReported.IsZero():
			allReported = time.Now()
		case time.Since(allReported) > lingerLimit:
			cancel()
		}
	}
}

// writeOrders deals the tasks out in turn, so that early ones finish early.
func (s *scheduler) writeOrders(batch engine.Batch, tasks []task) error {
	if err := cmp.Or(s.store.Mkdir(store.Join(batch.Dir, ordersDir)), s.store.Mkdir(store.Join(batch.Dir, messagesDir))); err != nil {
		return err
	}
	for i := range batch.Size {
		o := order{Spec: s.spec}
		if s.tmpIsDefault() {
			o.Spec.Tmp = "" // clusters give each job its own, on a disk meant for it
		}
		for next := i; next < len(tasks); next += batch.Size {
			o.Tasks = append(o.Tasks, tasks[next])
		}
		data, err := stored.Encode(o)
		if err == nil {
			err = store.WriteFile(s.store, store.Join(batch.Dir, ordersDir, strconv.Itoa(i)), data)
		}
		if err = cmp.Or(err, context.Cause(s.ctx)); err != nil {
			return err
		}
	}
	return nil
}

func (s *scheduler) readMessages(round string) error {
	entries, err := s.store.List(store.Join(round, messagesDir))
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if store.Hidden(path.Base(entry.Path)) { // still being written
			continue
		}
		var m message
		if err := readMessage(s.store, entry.Path, &m); err != nil {
			return err
		}
		if err := s.store.Remove(entry.Path); err != nil {
			return err
		}
		switch {
		case m.Report != nil:
			s.take(*m.Report)
		case m.Warning != "":
			s.display.warn(m.Warning)
		default:
			s.display.setStatus(m.Task, m.Status)
		}
	}
	return nil
}

func readMessage(st store.Store, loc string, v any) error {
	data, err := store.ReadFile(st, loc)
	if err != nil {
		return err
	}
	if err := stored.Decode(data, v); err != nil {
		return fmt.Errorf("%s: %w", loc, err)
	}
	return nil
}
