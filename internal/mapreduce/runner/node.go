package runner

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync/atomic"
	"time"

	"mrfs/internal/output/route"
	"mrfs/internal/pipes"
	"mrfs/split"
	"mrfs/store"
)

// watchInterval is how often a node passes on a status, and checks that its round still stands.
const watchInterval = 2 * time.Second

// A node is a worker on a cluster.
type node struct {
	worker
	round, host string
	status      atomic.Pointer[message]
}

// Work carries out one order of a round, on a cluster's node. A task's failure
// is reported to the runner, and is no error here.
func Work(ctx context.Context, st store.Store, round, index string) error {
	orderFile := store.Join(round, ordersDir, index)
	var o order
	if err := readMessage(st, orderFile, &o); err != nil {
		return err
	}
	st = pipes.Show(st, o.Spec.Pipes)
	n := &node{worker: worker{spec: o.Spec, store: st}, round: round}
	n.host, _ = os.Hostname() // only for messages
	route.LimitMemory(n.Memory)
	n.warn = func(warning string) { _ = n.send(message{Warning: warning}) }
	n.opener = split.NewOpener(store.WithContext(ctx, st), n.warn)
	n.onStatus = func(task, status string) { n.status.Store(&message{Task: task, Status: status}) }
	if _, err := os.Stat(n.Tmp); err != nil {
		n.Tmp = os.TempDir()
	}
	for _, dir := range n.OutputDirs {
		if _, err := st.Stat(dir); errors.Is(err, fs.ErrNotExist) {
			failure := "that node cannot see " + dir + "; put it on HDFS or a shared file system"
			return n.report(report{Index: o.Tasks[0].Index, Failure: failure, Final: true})
		}
	}
	leave, err := n.settle()
	if err != nil {
		return err
	}
	defer leave()

	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go n.watch(ctx, orderFile, stop)
	for _, t := range o.Tasks {
		if _, err := n.Outputs.Result(st, t.name()); err == nil {
			continue // by an earlier life of this worker
		}
		r := n.try(ctx, t)
		if err := context.Cause(ctx); err != nil {
			return err
		}
		if err := n.report(r); err != nil {
			return err
		}
	}
	return nil
}

func (n *node) watch(ctx context.Context, orderFile string, stop context.CancelCauseFunc) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(watchInterval):
		}
		if _, err := n.store.Stat(orderFile); errors.Is(err, fs.ErrNotExist) {
			stop(errors.New("the runner has withdrawn this work"))
		} else if status := n.status.Swap(nil); status != nil {
			_ = n.send(*status) // the next will do
		}
	}
}

func (n *node) report(r report) error {
	r.Host = n.host
	return n.send(message{Report: &r})
}

// send names messages by their time, so that they are read in order.
func (n *node) send(m message) error {
	data, err := stored.Encode(m)
	if err != nil {
		return err
	}
	name := fmt.Sprint(time.Now().UnixNano(), "-", rand.Text())
	if objects, ok := store.As[store.ObjectStore](n.store, n.round); ok {
		return objects.Put(store.Join(n.round, messagesDir, name), data)
	}
	unfinished := store.Join(n.round, messagesDir, "."+name)
	if err := store.WriteFile(n.store, unfinished, data); err != nil {
		return err
	}
	return n.store.Rename(unfinished, store.Join(n.round, messagesDir, name))
}
