package runner_test

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"mrfs/internal/mapreduce/engine"
	"mrfs/internal/mapreduce/runner"
	"mrfs/internal/testing/faultstore"
	"mrfs/outputs"
	"mrfs/split"
	"mrfs/store"
)

// A standIn is a cluster whose workers are goroutines. It is called for each, with a function that starts it.
type standIn func(ctx context.Context, work func(context.Context, store.Store) error)

func (start standIn) Run(ctx context.Context, batch engine.Batch) error {
	var workers sync.WaitGroup
	for i := range batch.Size {
		workers.Go(func() {
			start(ctx, func(ctx context.Context, st store.Store) error {
				return runner.Work(ctx, st, batch.Dir, strconv.Itoa(i))
			})
		})
	}
	workers.Wait()
	return nil
}

// copyOn copies three splits to out, by way of one worker, and counts the rounds that it takes.
func copyOn(t *testing.T, st store.Store, start standIn) (rounds int) {
	t.Helper()
	root := t.TempDir()
	must(t, os.WriteFile(filepath.Join(root, "in"), []byte("a\nb\nc\nd\ne\nf\n"), 0o666))
	plan, err := split.NewPlan(st, []split.Input{{Name: "main", Paths: []split.Path{{Glob: filepath.Join(root, "in")}}, MaxSplit: 4}})
	must(t, err)
	kind := engine.Kind{Remote: true, MaxBatch: 1, Engine: standIn(func(ctx context.Context, work func(context.Context, store.Store) error) {
		rounds++
		start(ctx, work)
	})}
	must(t, runner.MapReduce{
		Options: runner.Options{Jobs: 1, Retries: 1}, Plan: plan,
		Outputs: outputs.Config{Store: st, Tmp: t.TempDir(), Outputs: []outputs.Output{{Name: "main", Dir: filepath.Join(root, "out")}}},
	}.RunOn(t.Context(), kind, io.Discard, io.Discard))
	trial{T: t, root: root}.want(map[string]string{"_SUCCESS": "", "part-m-00000": "a\nb\nc\n", "part-m-00001": "d\ne\n", "part-m-00002": "f\n"}, "", nil)
	return rounds
}

// A tamperer lets a test stand between a store and the calls that the mailboxes make.
type tamperer struct {
	store.Store
	around func(op, loc string, do func() error) error
}

func (s tamperer) Traits(loc string) store.Traits { return store.TraitsOf(s.Store, loc) }

func (s tamperer) Open(loc string) (f store.File, err error) {
	err = s.around("open", loc, func() error {
		f, err = s.Store.Open(loc)
		return err
	})
	return f, err
}

func (s tamperer) Rename(from, to string) error {
	return s.around("rename", to, func() error { return s.Store.Rename(from, to) })
}

func (s tamperer) Remove(loc string) error {
	return s.around("remove", loc, func() error { return s.Store.Remove(loc) })
}

// firstIn meddles with one operation on the first file of a mailbox that it meets, however often that comes.
func firstIn(mailbox, op string, meddle func(do func() error) error) store.Store {
	var first atomic.Pointer[string]
	return tamperer{local, func(called, loc string, do func() error) error {
		if called == op && strings.Contains(loc, "/"+mailbox+"/") {
			if first.CompareAndSwap(nil, &loc); *first.Load() == loc {
				return meddle(do)
			}
		}
		return do()
	}}
}

func TestAFaultInAMailboxNeitherHangsNorEndsAJob(t *testing.T) {
	refuse := func(func() error) error { return faultstore.ErrInjected }
	loseReply := func(do func() error) error { return errors.Join(do(), faultstore.ErrInjected) }
	for name, c := range map[string]struct {
		st     store.Store
		rounds int
	}{
		"a message cannot be read":    {firstIn("messages", "open", refuse), 2},
		"a message cannot be removed": {firstIn("messages", "remove", refuse), 1},
		"a removal's reply is lost":   {firstIn("messages", "remove", loseReply), 1},
		"an order cannot be sent":     {firstIn("orders", "rename", refuse), 2},
		"an order cannot be read":     {firstIn("orders", "open", refuse), 2},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				rounds := copyOn(t, c.st, func(ctx context.Context, work func(context.Context, store.Store) error) { _ = work(ctx, c.st) })
				if rounds != c.rounds {
					t.Errorf("it took %d rounds, not %d", rounds, c.rounds)
				}
			})
		})
	}
}

func TestAWorkerThatReplacesAnotherGetsItsTask(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rounds := copyOn(t, local, func(ctx context.Context, work func(context.Context, store.Store) error) {
			if work(ctx, firstIn("orders", "open", func(func() error) error { return faultstore.ErrInjected })) == nil {
				t.Error("the first worker was not lost")
			}
			_ = work(ctx, local)
		})
		if rounds != 1 {
			t.Errorf("it took %d rounds", rounds)
		}
	})
}

// The runner is held up for a quarter of an hour. A worker waits for it only if its pulse goes on.
func TestWorkersOutliveNoRunner(t *testing.T) {
	for _, hasPulse := range []bool{true, false} {
		synctest.Test(t, func(t *testing.T) {
			var heldUp sync.Once
			st := tamperer{local, func(op, loc string, do func() error) error {
				if op == "open" && strings.Contains(loc, "/messages/") {
					heldUp.Do(func() { time.Sleep(15 * time.Minute) })
				}
				if op == "rename" && filepath.Base(loc) == "pulse" && !hasPulse {
					return faultstore.ErrInjected
				}
				return do()
			}}
			var ends []error
			copyOn(t, st, func(ctx context.Context, work func(context.Context, store.Store) error) {
				ends = append(ends, work(ctx, local))
			})
			if gaveUp := ends[0] != nil && strings.Contains(ends[0].Error(), "stopped answering"); gaveUp == hasPulse {
				t.Errorf("with a pulse: %v; the workers ended with %v", hasPulse, ends)
			}
		})
	}
}
