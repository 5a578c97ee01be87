package runner

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

// A simulation runs a dispatcher against workers that only pass time.
type simulation struct {
	hosts      []string // by worker
	tasks      int
	speculates bool
	holder     func(task) []string
	// attempt says how long one takes, and whether it fails.
	attempt func(a assignment) (time.Duration, bool)
}

// run returns every assignment, and when the last task finished.
func (s simulation) run(t *testing.T) (all []assignment, took time.Duration) {
	q := newQueue(t.Context())
	for i := range s.tasks {
		q.add(task{Index: i}, true)
	}
	q.close()
	if s.holder == nil {
		s.holder = func(task) []string { return nil }
	}
	d := newDispatcher(q, q.allWaiting(), s.holder)
	d.speculates = s.speculates
	var start time.Time
	for i, host := range s.hosts {
		d.hear(request{Worker: fmt.Sprint(i), Slot: fmt.Sprint(i), Host: host}, nil, start)
	}
	var running []assignment
	for now := start; !q.isOver(); now = now.Add(100 * time.Millisecond) {
		assigned, _ := d.answer(now)
		all, running = append(all, assigned...), append(running, assigned...)
		if len(running) == 0 {
			t.Fatal("tasks are left, and no worker has one")
		}
		running = slices.DeleteFunc(running, func(a assignment) bool {
			length, fails := s.attempt(a)
			if now.Sub(a.started) < length {
				return false
			}
			if fails {
				d.hear(a.request, &report{Index: a.task.Index, Failure: "failed"}, now)
				q.requeue(a.task.Index)
			} else {
				d.hear(a.request, &report{Index: a.task.Index}, now)
				q.finish(a.task.Index, &result{})
			}
			return true
		})
		took = now.Sub(start)
	}
	return all, took
}

func TestASlowNodeDelaysNobody(t *testing.T) {
	all, took := simulation{hosts: []string{"slow", "fast"}, tasks: 20, attempt: func(a assignment) (time.Duration, bool) {
		return map[string]time.Duration{"slow": 10 * time.Second, "fast": time.Second}[a.Host], false
	}}.run(t)
	if len(all) != 20 || took > 25*time.Second {
		t.Errorf("%d attempts took %v", len(all), took)
	}
}

func TestMostTasksRunWhereTheirDataIs(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 1))
		all, _ := simulation{
			hosts: []string{"a", "a", "B", "B", "c.site", "c.site"}, tasks: 120,
			holder:  func(task) []string { return []string{[]string{"a.site", "b", "c"}[random.IntN(3)]} },
			attempt: func(a assignment) (time.Duration, bool) { return time.Duration(5+a.task.Index%3) * time.Second, false },
		}.run(t)
		if local := slices.DeleteFunc(all, func(a assignment) bool { return !a.isLocal }); len(local) < 120*85/100 {
			t.Errorf("seed %d: %d of 120 tasks ran locally", seed, len(local))
		}
	}
}

func TestAFailedTaskIsTriedAgainAtOnceAndThenElsewhere(t *testing.T) {
	all, _ := simulation{hosts: []string{"broken", "sound"}, tasks: 5, attempt: func(a assignment) (time.Duration, bool) {
		if a.Host == "broken" {
			return 0, true
		}
		return 5 * time.Second, false
	}}.run(t)
	if all[2].task.Index != 0 || all[2].task.Attempt != 1 {
		t.Errorf("after the first failure came %+v", all[2].task)
	}
	for _, a := range all {
		if a.task.Attempt > 2 {
			t.Errorf("%+v on %s", a.task, a.Host)
		}
	}
}

func TestAStuckAttemptGetsOneTwinOnAnotherHost(t *testing.T) {
	const normal = 10 * time.Second
	s := simulation{hosts: []string{"a", "a", "b", "b"}, tasks: 4, speculates: true, attempt: func(a assignment) (time.Duration, bool) {
		if a.task.Index == 0 && a.task.Attempt == 0 {
			return time.Hour, false
		}
		return normal, false
	}}
	all, took := s.run(t)
	if twin := all[len(all)-1]; len(all) != 5 || twin.task.Index != 0 || twin.Host != "b" || took > 3*normal {
		t.Errorf("%d attempts took %v, and the last was %+v", len(all), took, twin)
	}
	s.speculates = false
	if all, took = s.run(t); len(all) != 4 || took < time.Hour {
		t.Errorf("without speculation, %d attempts took %v", len(all), took)
	}
}
