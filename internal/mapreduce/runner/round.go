package runner

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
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
	// A round whose messages cannot all be read for this long is given up for a new one.
	storePatience = 2 * time.Minute
)

// A round is one batch of a cluster's workers, as the runner serves it.
type round struct {
	*scheduler
	batch      engine.Batch
	dispatcher *dispatcher
	messages   mailbox
	// heardFrom holds the slots whose workers have started, and read the
	// messages that were in the last listing and have been dealt with.
	heardFrom, read map[string]bool
}

// clusterRound has the engine start workers, and answers them until all have ended.
func (s *scheduler) clusterRound() error {
	tasks := s.allWaiting()
	r := &round{scheduler: s, dispatcher: newDispatcher(s.queue, tasks, s.hostsOf), heardFrom: map[string]bool{}}
	r.dispatcher.speculates, r.dispatcher.handsOn = s.Speculate, s.Retries > 0
	r.batch = engine.Batch{
		Name: "mrfs-" + s.kind.String() + "-" + strings.ToLower(rand.Text()[:8]), Args: s.EngineArgs, Store: s.store,
		Size: min(len(tasks), s.engine.MaxBatch, cmp.Or(s.Jobs, s.engine.MaxBatch)), AtOnce: s.Jobs,
		Memory: s.spec.Memory, Note: s.note, Warn: s.display.warn,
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

func (s *scheduler) note(message string) {
	if !s.Quiet {
		s.display.say(message)
	}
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

func (r *round) ordersOf(slot string) mailbox {
	return mailbox{r.store, store.Join(r.batch.Dir, ordersDir, slot)}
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

// serve ends the round early, with its workers lost, if the store keeps it from talking to them.
func (r *round) serve() error {
	ctx, cancel := context.WithCancelCause(r.ctx)
	var sending errgroup.Group
	sending.SetLimit(ordersAtOnce + 1)
	defer sending.Wait() //nolint:errcheck // each failure has ended the round or the stage
	defer cancel(nil)
	ended := make(chan error, 1)
	go func() { ended <- r.engine.Run(ctx, r.batch) }()
	sending.Go(func() error { return r.pulse(ctx) })
	send := func(to request, t *task) {
		sending.Go(func() error {
			err := r.sendOrder(to, t)
			if err != nil {
				cancel(err)
			}
			return err
		})
	}
	for lastNews, lastRead := time.Now(), time.Now(); ; {
		select {
		case err := <-ended:
			_, readErr := r.readMessages()
			if cause := context.Cause(ctx); errors.Is(cause, engine.ErrLost) {
				return cause
			}
			return cmp.Or(err, readErr)
		case <-pollAfter(time.Since(lastNews)):
		}
		requests, err := r.readMessages()
		if requests > 0 {
			lastNews = time.Now()
		}
		if err == nil {
			lastRead = time.Now()
		} else if time.Since(lastRead) > storePatience {
			cancel(err)
		}
		if ctx.Err() != nil {
			continue
		}
		assigned, dismissed := r.dispatcher.answer(time.Now())
		for _, a := range assigned {
			if a.hasTwin {
				r.totals.twins++
			}
			send(a.request, &a.task)
		}
		for _, asked := range dismissed {
			send(asked, nil)
		}
		if r.isOver() && !r.isWorthWaitingFor(time.Since(lastNews)) {
			cancel(nil)
		}
	}
}

// pulse goes on while the runner is held up, as by a slow reader of its stdout.
func (r *round) pulse(ctx context.Context) error {
	for {
		select {
		case <-ctx.Done():
			return nil
		case now := <-time.After(pulseInterval):
			_ = mailbox{r.store, r.batch.Dir}.post(pulseFile, now) // the next will do
		}
	}
}

// outOfTouch makes a fault in a mailbox the loss of the round's workers.
func outOfTouch(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", engine.ErrLost, err)
}

// isWorthWaitingFor reports whether the cluster's job, which has no work left, will
// soon end by itself. It will not if a twin has lost, or many workers have yet to start.
func (r *round) isWorthWaitingFor(quiet time.Duration) bool {
	return len(r.dispatcher.busy) == 0 && r.batch.Size <= 2*len(r.heardFrom) && quiet < lingerLimit
}

// sendOrder pins a split only now, so the first tasks run while their file is still being scanned.
func (r *round) sendOrder(to request, t *task) error {
	if t != nil && t.Split != nil {
		pinned, err := r.opener.Pin(*t.Split)
		if err != nil {
			r.fail(err)
			return err
		}
		t.Split = &pinned
	}
	return outOfTouch(r.ordersOf(to.Slot).post(to.ID, order{t}))
}

// readMessages leaves a message that it cannot read for the next call, and goes on to the others.
func (r *round) readMessages() (requests int, err error) {
	names, err := r.messages.names()
	if err != nil {
		return 0, outOfTouch(err)
	}
	before := r.read
	r.read = map[string]bool{}
	for _, name := range names {
		if before[name] {
			r.read[name] = true
			r.messages.discard(name)
			continue
		}
		var m message
		if unread := r.messages.read(name, &m); unread != nil {
			err = unread
			continue
		}
		r.read[name] = true
		r.messages.discard(name)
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
	return requests, outOfTouch(err)
}

func (r *round) hear(asked request, last *report) {
	r.heardFrom[asked.Slot] = true
	done := r.dispatcher.hear(asked, last, time.Now())
	if last == nil {
		return
	}
	if done != nil && last.Failure == "" && !r.isFinished(last.Index) {
		r.totals.addPlaced(len(r.dispatcher.hosts[last.Index]) > 0, done.isLocal)
	}
	r.take(*last)
}
