package runner

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"mrfs/internal/mapreduce/engine"
	"mrfs/store"
)

const (
	// Once every task has finished, the cluster has this long to end its job by
	// itself, and record it as a success.
	lingerLimit = 30 * time.Second
	// ordersAtOnce hides the store's round trips.
	ordersAtOnce = 16
)

// A round is one batch of a cluster's workers, as the runner serves it.
type round struct {
	*scheduler
	batch      engine.Batch
	dispatcher *dispatcher
	messages   mailbox
	// heardFrom holds the workers that have started.
	heardFrom map[string]bool
}

// clusterRound has the engine start workers, and answers them until all have ended.
func (s *scheduler) clusterRound() error {
	tasks := s.allWaiting()
	r := &round{scheduler: s, dispatcher: newDispatcher(s.queue, tasks, s.hostsOf), heardFrom: map[string]bool{}}
	r.dispatcher.speculates = s.Speculate
	r.batch = engine.Batch{
		Name: "mrfs-" + s.kind.String() + "-" + strings.ToLower(rand.Text()[:8]), Args: s.EngineArgs, Store: s.store,
		Size: min(len(tasks), s.engine.MaxBatch, cmp.Or(s.Jobs, s.engine.MaxBatch)), AtOnce: s.Jobs,
	}
	r.batch.Dir = store.Join(s.spec.Outputs.SharedDir(), r.batch.Name)
	// Hadoop itself reads the round's list of workers, and may know nothing of the object store.
	if _, foreign := store.As[store.ObjectStore](s.store, r.batch.Dir); foreign && s.engine.OnlyHDFS {
		home, err := s.HomeOnHDFS()
		if err != nil {
			return err
		}
		r.batch.Dir = store.Join(home, "."+r.batch.Name)
	}
	r.batch.Command = slices.Concat([]string{WorkCommand}, s.WorkFlags, []string{r.batch.Dir})
	r.messages = mailbox{s.store, store.Join(r.batch.Dir, messagesDir)}
	defer store.RemoveAll(s.store, r.batch.Dir) //nolint:errcheck // what is left goes with the job's _temporary
	if err := cmp.Or(r.prepare(), context.Cause(s.ctx)); err != nil {
		return err
	}
	return r.serve()
}

// hostsOf names the machines that hold the start of a task's data, if its store knows them.
func (s *scheduler) hostsOf(t task) []string {
	if t.Split == nil || s.ctx.Err() != nil {
		return nil
	}
	part := t.Split.Parts[0]
	locator, ok := store.As[store.Locator](s.store, part.File.Path)
	if !ok {
		return nil
	}
	return locator.Hosts(part.File.Path, part.Start, part.End-part.Start)
}

func (r *round) ordersOf(worker string) mailbox {
	return mailbox{r.store, store.Join(r.batch.Dir, ordersDir, worker)}
}

func (r *round) prepare() error {
	err := r.store.Mkdir(r.messages.dir)
	for i := 0; i < r.batch.Size && err == nil; i++ {
		err = cmp.Or(r.store.Mkdir(r.ordersOf(strconv.Itoa(i)).dir), context.Cause(r.ctx))
	}
	if err != nil {
		return err
	}
	shared := r.spec
	if r.tmpIsDefault() {
		shared.Tmp = "" // Clusters give each job its own, on a disk meant for it.
	}
	return mailbox{r.store, r.batch.Dir}.post(specFile, shared)
}

func (r *round) serve() error {
	ctx, cancel := context.WithCancel(r.ctx)
	defer cancel()
	ended := make(chan error, 1)
	go func() { ended <- r.engine.Run(ctx, r.batch) }()
	var sending errgroup.Group
	sending.SetLimit(ordersAtOnce)
	defer sending.Wait() //nolint:errcheck // each failure has ended the stage
	for lastNews := time.Now(); ; {
		select {
		case err := <-ended:
			_, readErr := r.readMessages()
			return cmp.Or(readErr, err)
		case <-pollAfter(time.Since(lastNews)):
		}
		// The store may be back by the round's end; if not, that read says so.
		if requests, _ := r.readMessages(); requests > 0 {
			lastNews = time.Now()
		}
		if ctx.Err() != nil {
			continue
		}
		assigned, dismissed := r.dispatcher.answer(time.Now())
		for _, a := range assigned {
			if a.hasTwin {
				r.totals.twins++
			}
			sending.Go(func() error { return r.sendOrder(a.request, &a.task) })
		}
		for _, asked := range dismissed {
			sending.Go(func() error { return r.sendOrder(asked, nil) })
		}
		if r.isOver() && !r.isWorthWaitingFor(time.Since(lastNews)) {
			cancel()
		}
	}
}

// isWorthWaitingFor reports whether the cluster's job, which has no work left, will
// soon end by itself. It will not if a twin has lost, or many workers have yet to start.
func (r *round) isWorthWaitingFor(quiet time.Duration) bool {
	return len(r.dispatcher.busy) == 0 && r.batch.Size <= 2*len(r.heardFrom) && quiet < lingerLimit
}

// sendOrder pins a split only now, so the first tasks run while their file is still being scanned.
func (r *round) sendOrder(to request, t *task) (err error) {
	if t != nil && t.Split != nil {
		pinned := *t.Split
		pinned, err = r.opener.Pin(pinned)
		t.Split = &pinned
	}
	if err == nil {
		err = r.ordersOf(to.Worker).post(to.ID, order{t})
	}
	if err != nil {
		r.fail(err)
	}
	return err
}

func (r *round) readMessages() (requests int, err error) {
	names, err := r.messages.names()
	if err != nil {
		return 0, err
	}
	for _, name := range names {
		var m message
		if err := r.messages.take(name, &m); err != nil {
			return requests, err
		}
		switch {
		case m.Request != nil:
			r.hear(*m.Request, m.Report)
			requests++
		case m.Warning != "":
			r.display.warn(m.Warning)
		default:
			r.display.setStatus(m.Task, m.Status)
		}
	}
	return requests, nil
}

func (r *round) hear(asked request, last *report) {
	r.heardFrom[asked.Worker] = true
	done := r.dispatcher.hear(asked, last, time.Now())
	if last == nil {
		return
	}
	if done != nil && last.Failure == "" && !r.isFinished(last.Index) {
		r.totals.addPlaced(len(r.dispatcher.hosts[last.Index]) > 0, done.isLocal)
	}
	r.take(*last)
}
