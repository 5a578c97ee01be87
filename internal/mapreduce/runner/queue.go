package runner

import (
	"context"
	"slices"
	"sync"
)

// A queue knows how far each task of a stage is. A task waits, is out with a
// worker, has finished, and is dropped once it has been collected, so a stage
// with no end takes bounded memory. A queue is safe for concurrent use, and
// none of its methods blocks once its context has ended.
type queue struct {
	stop context.Context

	mu      sync.Mutex
	changed sync.Cond
	// entries holds the tasks from the index dropped up to the index added.
	entries        []entry
	dropped, added int
	// waiting holds indexes, in order, so that early tasks finish early.
	waiting []int
	// left counts the tasks that have no result.
	left int
	// closed says that no task will be added.
	closed bool
}

type entry struct {
	task
	isWaiting bool
	failures  int
	result    *result
}

func newQueue(stop context.Context) *queue {
	q := &queue{stop: stop}
	q.changed.L = &q.mu
	context.AfterFunc(stop, func() { q.change(func() {}) })
	return q
}

func (q *queue) change(apply func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	apply()
	q.changed.Broadcast()
}

// await waits, with the lock held, until ready is true or the queue is stopped.
func (q *queue) await(ready func() bool) (stopped bool) {
	for q.stop.Err() == nil && !ready() {
		q.changed.Wait()
	}
	return q.stop.Err() != nil
}

// open returns a task's entry, or nil if the task has finished.
func (q *queue) open(index int) *entry {
	if index < q.dropped || index >= q.added || q.entries[index-q.dropped].result != nil {
		return nil
	}
	return &q.entries[index-q.dropped]
}

// add takes the task whose index is next. Unless it waits, no worker gets it.
func (q *queue) add(t task, waits bool) {
	q.change(func() {
		q.entries = append(q.entries, entry{task: t, isWaiting: waits})
		if waits {
			q.waiting = append(q.waiting, t.Index)
		}
		q.added++
		q.left++
	})
}

func (q *queue) close() { q.change(func() { q.closed = true }) }

// awaitRoom waits until fewer tasks than a positive window are uncollected.
func (q *queue) awaitRoom(window int) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return !q.await(func() bool { return window <= 0 || len(q.entries) < window })
}

// awaitWork waits until a task is waiting. It reports false if the stage is over.
func (q *queue) awaitWork() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.hasWork()
}

func (q *queue) hasWork() bool {
	stopped := q.await(func() bool { return len(q.waiting) > 0 || q.closed && q.left == 0 })
	return !stopped && len(q.waiting) > 0
}

// next waits for a task and hands it out. It reports false if the stage is over.
func (q *queue) next() (task, bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if !q.hasWork() {
		return task{}, false
	}
	e := q.open(q.waiting[0])
	e.isWaiting, q.waiting = false, q.waiting[1:]
	return e.task, true
}

// allWaiting returns the waiting tasks, once the last has been added, and hands none out.
func (q *queue) allWaiting() []task {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.await(func() bool { return q.closed })
	tasks := make([]task, len(q.waiting))
	for i, index := range q.waiting {
		tasks[i] = q.open(index).task
	}
	return tasks
}

// handOut hands out one task, if it is waiting.
func (q *queue) handOut(index int) (task, bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	at, found := slices.BinarySearch(q.waiting, index)
	if !found {
		return task{}, false
	}
	e := q.open(index)
	e.isWaiting, q.waiting = false, slices.Delete(q.waiting, at, at+1)
	return e.task, true
}

// twin returns a further attempt at a task that is out with a worker.
func (q *queue) twin(index int) (task, bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	e := q.open(index)
	if e == nil || e.isWaiting {
		return task{}, false
	}
	e.Attempt++
	return e.task, true
}

func (q *queue) isFinished(index int) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.open(index) == nil
}

// isOver reports whether every task has finished.
func (q *queue) isOver() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.closed && q.left == 0
}

// requeue makes a task that was handed out wait for its next attempt.
func (q *queue) requeue(index int) { q.requeueAs(index, func(*task) {}) }

func (q *queue) requeueAs(index int, change func(*task)) {
	q.change(func() {
		if e := q.open(index); e != nil && !e.isWaiting {
			e.isWaiting = true
			e.Attempt++
			change(&e.task)
			at, _ := slices.BinarySearch(q.waiting, index)
			q.waiting = slices.Insert(q.waiting, at, index)
		}
	})
}

// countFailure returns how often a task has now failed, or 0 if it has finished.
func (q *queue) countFailure(index int) (task, int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	e := q.open(index)
	if e == nil {
		return task{}, 0
	}
	e.failures++
	return e.task, e.failures
}

// finish reports whether res is the first result of its task.
func (q *queue) finish(index int, res *result) (first bool) {
	q.change(func() {
		e := q.open(index)
		if e == nil {
			return
		}
		if at, found := slices.BinarySearch(q.waiting, index); found {
			q.waiting = slices.Delete(q.waiting, at, at+1)
		}
		e.result, first = res, true
		q.left--
	})
	return first
}

// firstFinished returns the first uncollected task. Its result is nil if there
// is none, or it has not finished.
func (q *queue) firstFinished() (task, *result) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.entries) == 0 {
		return task{}, nil
	}
	return q.entries[0].task, q.entries[0].result
}

func (q *queue) dropFirst() {
	q.change(func() {
		q.entries[0] = entry{}
		q.entries = q.entries[1:]
		q.dropped++
	})
}

func (q *queue) unfinished() (tasks []task) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, e := range q.entries {
		if e.result == nil {
			tasks = append(tasks, e.task)
		}
	}
	return tasks
}

// mostAtOnce is how many of so many workers the stage can keep busy.
func (q *queue) mostAtOnce(workers int) int {
	q.mu.Lock()
	defer q.mu.Unlock()
	if !q.closed {
		return workers
	}
	return max(min(q.left, workers), 1)
}

// isAlone reports whether a task that is running is the only one.
func (q *queue) isAlone(workers int) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return workers == 1 || q.left == 1
}
