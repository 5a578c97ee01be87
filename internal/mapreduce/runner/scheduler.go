package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"mrfs/internal/cli/progress"
	"mrfs/internal/mapreduce/engine"
)

// A scheduler takes one stage to its end, on any engine. Workers get tasks from
// its queue and hand it their reports, and it alone decides what is tried again.
type scheduler struct {
	*run
	stage
	*queue
	ctx  context.Context
	fail context.CancelCauseFunc

	// collecting is held while finished tasks are collected. Workers wait for it,
	// so a slow reader of our stdout holds the job back.
	collecting sync.Mutex
	printer    printer
}

// runStage returns nil once every task of a stage is committed and collected.
func (r *run) runStage(ctx context.Context, st stage) error {
	s := &scheduler{run: r, stage: st}
	s.ctx, s.fail = context.WithCancelCause(ctx)
	s.queue = newQueue(s.ctx)
	// A bar would overwrite records on their way to the same terminal.
	if !s.prints || !progress.IsTerminal(r.stdout) {
		steps := len(st.tasks)
		if st.more != nil {
			steps = progress.Unknown
		}
		defer r.display.ShowBar(st.kind.String(), steps)()
	}
	var supplying sync.WaitGroup
	err := s.start(&supplying)
	if err == nil {
		err = s.runRounds()
	}
	err = cmp.Or(context.Cause(s.ctx), err)
	s.fail(nil)
	supplying.Wait()
	r.totals.tasks[st.kind] += s.added
	if err != nil || st.end == nil {
		return err
	}
	return st.end(s.added)
}

// start queues the tasks that an earlier job has not committed.
func (s *scheduler) start(supplying *sync.WaitGroup) error {
	committed, err := s.committed()
	if err != nil {
		return err
	}
	admit := func(t task) error {
		t.Kind, t.Index = s.kind, s.added
		resumed := committed[t.name()]
		s.add(t, !resumed)
		if !resumed {
			return nil
		}
		s.totals.resumed.Add(1)
		return s.takeResultOf(t)
	}
	for _, t := range s.tasks {
		if err := admit(t); err != nil {
			return err
		}
	}
	if s.more == nil {
		s.close()
	}
	s.spec.Memory = s.memoryShare(s.mostAtOnce(s.workers()))
	if s.more != nil {
		supplying.Go(func() { s.supply(admit) })
	}
	return nil
}

// supply admits the tasks that arrive while the stage runs.
func (s *scheduler) supply(admit func(task) error) {
	for t, err := range s.more(s.ctx) {
		if err == nil {
			err = admit(t)
		}
		if err != nil {
			s.fail(err)
		}
		if !s.awaitRoom(s.window) {
			return
		}
	}
	s.close()
}

// runRounds has the engine start workers until no task is left. It takes more than
// one round only where workers are lost, or cannot try a task again themselves.
// A task that was lost with its worker has not failed, so only rounds that get
// nowhere count against the retries.
func (s *scheduler) runRounds() error {
	round := s.localRound
	if s.engine.Remote {
		round = s.clusterRound
	}
	for barren := 0; s.awaitWork(); {
		before := s.totals.reports()
		lost := round()
		if lost != nil && !errors.Is(lost, engine.ErrLost) {
			return lost
		}
		if err := s.takeUnreported(); err != nil {
			return err
		}
		if !s.awaitWork() {
			break
		}
		if s.totals.reports() == before {
			barren++
		}
		if barren > s.Retries {
			t := s.unfinished()[0]
			return fmt.Errorf("task %s (%s) gave no result in %s: %w", t.name(), t.source(), count(barren, "attempt"),
				cmp.Or(lost, errors.New("the cluster's job ended without running it")))
		}
		if lost != nil {
			s.display.say(fmt.Sprintf("warning: %v; trying again", lost))
		}
	}
	s.collectFinished() // waits for one that is under way
	return nil
}

func (r *run) localWorker() *worker {
	return &worker{spec: r.spec, store: r.store, opener: r.opener, pipes: r.Pipes, onStatus: r.display.setStatus, warn: r.display.warn}
}

// localRound runs workers in this process, until the stage is over.
func (s *scheduler) localRound() error {
	w, size := s.localWorker(), s.mostAtOnce(s.workers())
	w.watchLog = s.watchLog
	leave, err := w.settle()
	if err != nil {
		return err
	}
	defer leave()
	return s.engine.Run(s.ctx, engine.Batch{Size: size, AtOnce: size, Work: func(ctx context.Context, _ int) {
		for t, ok := s.next(); ok; t, ok = s.next() {
			s.take(w.try(ctx, t))
		}
	}})
}

// watchLog shows an attempt's stderr as it comes, from when no other task runs. In
// a stage of several tasks it first waits a little, so quick ones keep to their last lines.
func (s *scheduler) watchLog(t task, log *taskLog) (stop func()) {
	show := func(text string) { s.display.quote(t.name(), text) }
	if len(s.tasks) == 1 {
		log.showLive(show)
		return func() {}
	}
	ticker, stopped := time.NewTicker(500*time.Millisecond), make(chan struct{})
	go func() {
		defer ticker.Stop()
		for {
			select {
			case <-stopped:
				return
			case <-ticker.C:
			}
			if s.isAlone(s.workers()) {
				log.showLive(show)
				return
			}
		}
	}()
	return func() { close(stopped) }
}

// committed asks the store which tasks are done, whatever was reported.
func (s *scheduler) committed() (map[string]bool, error) {
	names, err := s.spec.Outputs.Committed(s.store)
	committed := make(map[string]bool, len(names))
	for _, name := range names {
		committed[name] = true
	}
	return committed, err
}

// takeUnreported follows a round. Of the tasks whose workers said nothing, it
// takes those that are committed and queues the others again.
func (s *scheduler) takeUnreported() error {
	unfinished := s.unfinished()
	if len(unfinished) == 0 {
		return nil
	}
	committed, err := s.committed()
	if err != nil {
		return err
	}
	for _, t := range unfinished {
		if !committed[t.name()] {
			s.requeue(t.Index)
		} else if err := s.takeResultOf(t); err != nil {
			return err
		}
	}
	return nil
}

func (s *scheduler) takeResultOf(t task) error {
	data, err := s.spec.Outputs.Result(s.store, t.name())
	if err == nil {
		s.take(report{Index: t.Index, Result: data})
	}
	return err
}

// take notes how an attempt ended. It is safe for concurrent use.
func (s *scheduler) take(r report) {
	var err error
	switch {
	case r.Failure == "":
		err = s.takeSuccess(r)
	case s.ctx.Err() == nil: // Otherwise we stopped the attempt ourselves.
		err = s.takeFailure(r)
	}
	if err != nil {
		s.fail(err)
	}
}

func (s *scheduler) takeSuccess(r report) error {
	name, res := taskName(s.kind, r.Index), new(result)
	if err := stored.Decode(r.Result, res); err != nil {
		return fmt.Errorf("the result of task %s: %w", name, err)
	}
	counters := res.Counters
	res.Counters = nil
	// Nothing is collected between finishing a task and checking what it skipped.
	s.collecting.Lock()
	first := s.finish(r.Index, res)
	if first {
		s.totals.addFinished(counters)
		if err := s.takeSkipped(name, res.Skipped); err != nil {
			s.fail(err)
		}
	}
	s.collecting.Unlock()
	if !first {
		return nil // Another attempt was reported before.
	}
	s.display.quote(name, r.Stderr)
	s.display.Step()
	s.collectFinished()
	return nil
}

// collectFinished hands on the finished tasks that no unfinished one precedes.
func (s *scheduler) collectFinished() {
	s.collecting.Lock()
	defer s.collecting.Unlock()
	for t, res := s.firstFinished(); res != nil && s.ctx.Err() == nil; t, res = s.firstFinished() {
		s.keepSkipped(res.Skipped)
		var err error
		if s.prints {
			err = s.printer.print(s.ctx, s.run, t, res)
		}
		if err == nil && s.collect != nil {
			err = s.collect(t, res)
		}
		if err != nil {
			s.fail(err)
		}
		s.dropFirst()
	}
}
