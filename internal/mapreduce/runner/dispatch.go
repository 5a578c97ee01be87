package runner

import (
	"maps"
	"net/netip"
	"slices"
	"strings"
	"time"
)

// A dispatcher chooses a task for each of a round's workers that asks. It makes
// no call to the store, and is told the time.
type dispatcher struct {
	queue      *queue
	speculates bool
	// handsOn gives a lost worker's task to the worker that replaces it. handedOn
	// has those tasks, since one that kills its workers must not get them all.
	handsOn  bool
	handedOn map[int]bool
	// These hold indexes of tasks that may still be waiting: those that have failed,
	// those whose data a host holds, and all.
	failed []int
	byHost map[string][]int
	inTurn []int
	// hosts has, by task, those that hold its data, and failedOn those of its failed attempts.
	hosts, failedOn map[int][]string
	// busy has each worker's attempt, and idle the requests that have no answer yet.
	busy map[string]*assignment
	idle []request
	// durations are those of the attempts that went well, in order of length.
	durations []time.Duration
}

// An assignment is an attempt that a worker has been given.
type assignment struct {
	request
	task    task
	started time.Time
	// isLocal says that the worker's machine holds the data, and hasTwin that
	// the task has had a speculative attempt.
	isLocal, hasTwin bool
}

// newDispatcher takes the waiting tasks, and a function that names the hosts that hold one's data.
func newDispatcher(q *queue, tasks []task, hostsOf func(task) []string) *dispatcher {
	d := &dispatcher{
		queue: q, byHost: map[string][]int{}, hosts: map[int][]string{}, failedOn: map[int][]string{},
		busy: map[string]*assignment{}, handedOn: map[int]bool{},
	}
	for _, t := range tasks {
		d.inTurn = append(d.inTurn, t.Index)
		for _, host := range hostsOf(t) {
			host = shortHost(host)
			d.hosts[t.Index], d.byHost[host] = append(d.hosts[t.Index], host), append(d.byHost[host], t.Index)
		}
	}
	return d
}

// shortHost drops a name's domain, which a store and a node seldom both give.
func shortHost(host string) string {
	if _, err := netip.ParseAddr(host); err == nil {
		return host
	}
	name, _, _ := strings.Cut(strings.ToLower(host), ".")
	return name
}

func (r request) names() []string { return append([]string{shortHost(r.Host)}, r.Addresses...) }

// hear takes a worker's request, and its report on the attempt before, if any.
// It returns that attempt.
func (d *dispatcher) hear(r request, last *report, now time.Time) *assignment {
	if last == nil {
		d.vacate(r.Slot)
	}
	done := d.busy[r.Worker]
	delete(d.busy, r.Worker)
	d.idle = append(d.idle, r)
	switch {
	case done == nil || last == nil:
		return nil
	case last.Failure != "":
		d.failed, d.failedOn[last.Index] = append(d.failed, last.Index), append(d.failedOn[last.Index], r.Host)
	case !d.queue.isFinished(last.Index): // Otherwise it lost to a twin.
		took := now.Sub(done.started)
		at, _ := slices.BinarySearch(d.durations, took)
		d.durations = slices.Insert(d.durations, at, took)
	}
	return done
}

// vacate forgets the worker that had a slot, as another has started there.
func (d *dispatcher) vacate(slot string) {
	d.idle = slices.DeleteFunc(d.idle, func(r request) bool { return r.Slot == slot })
	for worker, lost := range d.busy {
		if lost.Slot != slot {
			continue
		}
		delete(d.busy, worker)
		if index := lost.task.Index; d.handsOn && !d.handedOn[index] {
			d.queue.requeue(index)
			d.failed, d.handedOn[index] = append(d.failed, index), true
		}
	}
}

// answer returns the new assignments, and the workers that are no longer needed.
// A worker is kept idle only to be a twin, so a round always ends: even if a
// worker has died with its task, the others leave.
func (d *dispatcher) answer(now time.Time) (assigned []assignment, dismissed []request) {
	var spare []request
	for _, r := range d.idle {
		if t, found := d.choose(r); found {
			assigned = append(assigned, *d.assign(r, t, now))
		} else {
			spare = append(spare, r)
		}
	}
	mayLag := 0
	for _, first := range d.withoutTwin() {
		if len(spare) == 0 || !d.lags(first, now) {
			mayLag++
			continue
		}
		// The machine may be why it lags.
		i := max(slices.IndexFunc(spare, func(r request) bool { return r.Host != first.Host }), 0)
		if t, found := d.queue.twin(first.task.Index); found {
			twin := d.assign(spare[i], t, now)
			first.hasTwin, twin.hasTwin = true, true
			assigned = append(assigned, *twin)
			spare = slices.Delete(spare, i, i+1)
		}
	}
	// Those that are kept are best on machines that run nothing.
	busyOn := map[string]int{}
	for _, a := range d.busy {
		busyOn[a.Host]++
	}
	slices.SortStableFunc(spare, func(a, b request) int { return busyOn[a.Host] - busyOn[b.Host] })
	kept := min(mayLag, len(spare))
	d.idle = slices.Clone(spare[:kept])
	return assigned, spare[kept:]
}

func (d *dispatcher) assign(r request, t task, now time.Time) *assignment {
	isLocal := slices.ContainsFunc(r.names(), func(name string) bool { return slices.Contains(d.hosts[t.Index], name) })
	d.busy[r.Worker] = &assignment{request: r, task: t, started: now, isLocal: isLocal}
	return d.busy[r.Worker]
}

// choose takes a failed task first, so that a broken command ends the job soon.
// Then come the tasks whose data the worker's machine holds, and then any.
func (d *dispatcher) choose(r request) (task, bool) {
	for i := 0; i < len(d.failed); {
		index := d.failed[i]
		if d.leavesToOthers(index, r.Host) {
			i++
			continue
		}
		d.failed = slices.Delete(d.failed, i, i+1)
		if t, found := d.queue.handOut(index); found {
			return t, true
		}
	}
	for _, name := range r.names() {
		if t, rest, found := d.firstWaiting(d.byHost[name]); found {
			d.byHost[name] = rest
			return t, true
		}
		delete(d.byHost, name)
	}
	t, rest, found := d.firstWaiting(d.inTurn)
	d.inTurn = rest
	return t, found
}

func (d *dispatcher) firstWaiting(indexes []int) (t task, rest []int, found bool) {
	for i, index := range indexes {
		if d.failedOn[index] != nil {
			continue
		}
		if t, found = d.queue.handOut(index); found {
			return t, indexes[i+1:], true
		}
	}
	return task{}, nil, false
}

// leavesToOthers keeps a broken machine from using up a task's retries, as long
// as another one has a worker that will ask.
func (d *dispatcher) leavesToOthers(index int, host string) bool {
	distrusts := func(host string) bool {
		first := slices.Index(d.failedOn[index], host)
		return first >= 0 && slices.Contains(d.failedOn[index][first+1:], host)
	}
	if !distrusts(host) {
		return false
	}
	for _, other := range d.busy {
		if !distrusts(other.Host) {
			return true
		}
	}
	return false
}

// withoutTwin returns the attempts that could be given one, the oldest first.
func (d *dispatcher) withoutTwin() []*assignment {
	if !d.speculates || len(d.durations) == 0 {
		return nil
	}
	alone := slices.DeleteFunc(slices.Collect(maps.Values(d.busy)), func(a *assignment) bool { return a.hasTwin || d.queue.isFinished(a.task.Index) })
	slices.SortFunc(alone, func(a, b *assignment) int { return a.started.Compare(b.started) })
	return alone
}

// lags reports whether an attempt has taken half as long again as the median one.
// The floor keeps the cluster's own jitter from counting.
func (d *dispatcher) lags(a *assignment, now time.Time) bool {
	median := d.durations[len(d.durations)/2]
	return now.Sub(a.started) > median+max(median/2, time.Second)
}
