package runner

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"mrfs/internal/cli/progress"
	"mrfs/internal/ctxio"
	"mrfs/internal/mapreduce/engine"
)

// failureLines is how much of a failed attempt's stderr is shown.
const failureLines = 20

// A phase is all the map tasks, or all the reduce tasks, and how far they are.
type phase struct {
	*run
	name   string
	prints bool
	ctx    context.Context
	fail   context.CancelCauseFunc

	mu       sync.Mutex
	tasks    []task
	results  []*result // nil until the task is committed
	failures []int
	left     int
	// printed tasks have had their stdout copied to ours, the last under lastHeader.
	printed    int
	lastHeader []byte
}

// runPhase returns nil once every task is committed.
func (r *run) runPhase(ctx context.Context, name string, tasks []task, last bool) error {
	p := &phase{run: r, name: name, prints: last && r.spec.ToStdout, tasks: tasks, left: len(tasks)}
	p.results, p.failures = make([]*result, len(tasks)), make([]int, len(tasks))
	p.ctx, p.fail = context.WithCancelCause(ctx)
	defer p.fail(nil)
	// A bar would overwrite records on their way to the same terminal.
	if !p.prints || !progress.IsTerminal(r.stdout) {
		defer r.display.ShowBar(name, len(tasks))()
	}
	if err := p.takeCommitted(); err != nil || p.left == 0 {
		r.totals.resumed += len(tasks)
		return cmp.Or(context.Cause(p.ctx), err)
	}
	r.totals.resumed += len(tasks) - p.left
	r.spec.Memory = r.memoryShare(p.left)
	run := p.runHere
	if r.kind.Remote {
		run = p.runOnCluster
	}
	err := run()
	return cmp.Or(context.Cause(p.ctx), err)
}

// runHere runs the tasks in this process, each tried again as soon as it fails.
func (p *phase) runHere() error {
	w := &worker{spec: p.spec, store: p.store, opener: p.opener, onStatus: p.display.setStatus}
	leave, err := w.settle()
	if err != nil {
		return err
	}
	defer leave()
	tasks := p.unfinished()
	return p.kind.Run(p.ctx, engine.Batch{Size: len(tasks), AtOnce: cmp.Or(p.Jobs, p.kind.Workers), Work: func(ctx context.Context, i int) {
		for t, done := tasks[i], false; !done && ctx.Err() == nil; t.Attempt++ {
			done = p.take(w.try(ctx, t))
		}
	}})
}

func (p *phase) unfinished() []task {
	return slices.DeleteFunc(slices.Clone(p.tasks), func(t task) bool { return p.results[t.Index] != nil })
}

// takeCommitted asks the store which tasks are done, whatever was reported.
func (p *phase) takeCommitted() error {
	names, err := p.spec.Outputs.Committed(p.store)
	if err != nil {
		return err
	}
	committed := make(map[string]bool, len(names))
	for _, name := range names {
		committed[name] = true
	}
	for _, t := range p.unfinished() {
		if committed[t.name()] {
			data, err := p.spec.Outputs.Result(p.store, t.name())
			if err != nil {
				return err
			}
			p.take(report{Index: t.Index, Result: data})
		}
	}
	return nil
}

// take notes how an attempt ended, and reports whether its task is done.
func (p *phase) take(r report) (done bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.results[r.Index] != nil: // a duplicate
	case r.Failure == "":
		if err := p.finish(r); err != nil {
			p.fail(err)
		}
	case p.ctx.Err() == nil: // else we stopped it ourselves
		p.takeFailure(r)
	}
	return p.results[r.Index] != nil
}

func (p *phase) finish(r report) error {
	name, res := p.tasks[r.Index].name(), new(result)
	if err := decode(r.Result, res); err != nil {
		return fmt.Errorf("the result of task %s: %w", name, err)
	}
	for counter, amount := range res.Counters {
		p.totals.counters[counter] += amount
	}
	res.Counters, p.results[r.Index] = nil, res
	p.left--
	p.totals.finished++
	p.display.quote(name, r.Stderr)
	p.display.Step()
	for ; p.prints && p.printed < len(p.tasks) && p.results[p.printed] != nil && p.ctx.Err() == nil; p.printed++ {
		if err := p.printNext(); err != nil {
			return err
		}
	}
	return nil
}

// printNext copies a task's stdout to ours, less a header that repeats the last.
func (p *phase) printNext() error {
	file, skip := p.spec.Outputs.PrivateFile(p.tasks[p.printed].name(), stdoutFile), 0
	if header := p.results[p.printed].Header; bytes.Equal(header, p.lastHeader) {
		skip = len(header)
	} else if header != nil {
		p.lastHeader = header
	}
	// Nothing can interrupt a write to a reader that has stalled.
	copied := make(chan error, 1)
	go func() { copied <- copyTo(ctxio.Writer(p.ctx, p.stdout), p.store, file, int64(skip)) }()
	select {
	case <-p.ctx.Done():
		return nil
	case err := <-copied:
		if err != nil || !p.scratch {
			return err
		}
	}
	return p.store.Remove(file)
}

func (p *phase) takeFailure(r report) {
	t := p.tasks[r.Index]
	p.failures[t.Index]++
	p.display.quote(t.name(), lastLines(r.Stderr, failureLines))
	what := fmt.Sprintf("task %s (%s) failed", t.name(), t.source())
	if r.Host != "" {
		what += " on " + r.Host
	}
	switch failures := p.failures[t.Index]; {
	case r.InputChanged && r.Host != "" && p.opener.CheckSplit(*t.Split) == nil:
		p.fail(fmt.Errorf("%s: that node cannot see the input as this machine does; put it on HDFS or a shared file system", what))
	case r.InputChanged:
		p.fail(changedInput(what + ": " + r.Failure))
	case !r.Final && failures <= p.Retries:
		p.totals.retries++
		p.display.say(fmt.Sprintf("warning: %s: %s; trying again", what, r.Failure))
	case failures > 1:
		p.fail(fmt.Errorf("%s, after %d attempts: %s", what, failures, r.Failure))
	default:
		p.fail(fmt.Errorf("%s: %s", what, r.Failure))
	}
}
