package runner

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"mrfs/internal/input/pipes"
	"mrfs/internal/output/route"
	"mrfs/split"
	"mrfs/store"
)

// WorkCommand is the hidden command that calls [Work] with its two arguments.
const WorkCommand = "work"

// watchInterval is how often a node passes on a status, and checks that its work is still wanted.
const watchInterval = 2 * time.Second

// runnerPatience is how long a worker waits for an order from a runner that shows no life.
// If the runner's machine has died, nothing else would end the cluster's job.
const runnerPatience = 5 * pulseInterval

// A node is a worker on a cluster.
type node struct {
	worker
	round            string
	messages, orders mailbox
	self             request
	status           atomic.Pointer[message]
}

// Work is one worker of a round, on a cluster's node. It asks for tasks until it
// is dismissed. A task's failure is reported to the runner, and is no error here.
func Work(ctx context.Context, st store.Store, round, index string) error {
	n := &node{
		round: round, self: request{Worker: rand.Text(), Slot: index, Addresses: ownAddresses()},
		messages: mailbox{st, store.Join(round, messagesDir)}, orders: mailbox{st, store.Join(round, ordersDir, index)},
	}
	if err := (mailbox{st, round}).read(specFile, &n.spec); err != nil {
		return err
	}
	n.self.Host, _ = os.Hostname() // A node with no name only loses locality.
	route.LimitMemory(n.Memory)
	n.store = pipes.Show(st, n.Pipes)
	n.warn = func(warning string) { _ = n.send(message{Warning: warning}) }
	n.opener = split.NewOpener(store.WithContext(ctx, n.store), n.warn)
	n.onStatus = func(task, status string) { n.status.Store(&message{Task: task, Status: status}) }
	n.chooseTmp()
	leave, err := n.settle()
	if err != nil {
		return err
	}
	defer leave()

	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go n.watch(ctx, stop)
	for last := (*report)(nil); ; {
		t, err := n.ask(ctx, last)
		if t == nil {
			return err
		}
		last = new(n.carryOut(ctx, *t))
		last.Host = n.self.Host
	}
}

// chooseTmp takes the job's directory for spills if this node has it, and lets this user write there.
func (n *node) chooseTmp() {
	err := unix.Access(n.Tmp+"/", unix.W_OK|unix.X_OK)
	if n.Tmp != "" && err == nil {
		return
	}
	if n.Tmp != "" && !errors.Is(err, fs.ErrNotExist) {
		n.warn(fmt.Sprintf("a node cannot write in --tmp %s (%v), and spills to its own $TMPDIR", n.Tmp, err))
	}
	n.Tmp = os.TempDir()
}

func ownAddresses() (addresses []string) {
	all, _ := net.InterfaceAddrs() // only for locality
	for _, address := range all {
		if network, ok := address.(*net.IPNet); ok {
			addresses = append(addresses, network.IP.String())
		}
	}
	return addresses
}

// ask reports on the last task, if there was one, and waits for the next.
func (n *node) ask(ctx context.Context, last *report) (*task, error) {
	if err := context.Cause(ctx); err != nil {
		return nil, err // The last task was stopped, and has not failed.
	}
	asking := n.self
	asking.ID = rand.Text()
	if err := n.send(message{Report: last, Request: &asking}); err != nil {
		return nil, err
	}
	return n.awaitOrder(ctx, asking.ID)
}

func (n *node) awaitOrder(ctx context.Context, id string) (*task, error) {
	var lastPulse time.Time
	for asked, checked := time.Now(), time.Now(); ; {
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-pollAfter(time.Since(asked)):
		}
		names, err := n.orders.names()
		if err != nil {
			return nil, err
		}
		if slices.Contains(names, id) {
			var o order
			err := n.orders.read(id, &o)
			n.orders.discard(id)
			return o.Task, err
		}
		if time.Since(checked) > runnerPatience {
			var pulse time.Time
			_ = mailbox{n.store, n.round}.read(pulseFile, &pulse) // None is no sign of life either.
			if pulse.Equal(lastPulse) {
				return nil, errors.New("the runner has stopped answering")
			}
			lastPulse, checked = pulse, time.Now()
		}
	}
}

// carryOut makes an attempt, and gives it up if a speculative twin commits first.
func (n *node) carryOut(ctx context.Context, t task) report {
	for _, dir := range n.OutputDirs {
		if _, err := n.store.Stat(dir); errors.Is(err, fs.ErrNotExist) {
			return report{Index: t.Index, Failure: "that node cannot see " + dir + "; put it on HDFS or a shared file system", Final: true}
		}
	}
	n.OutputDirs = nil // Once is enough.
	if !n.Speculates {
		return n.try(ctx, t)
	}
	racing, stop := context.WithCancel(ctx)
	won := make(chan []byte, 1)
	go func() {
		defer stop()
		won <- n.awaitCommit(racing, t)
	}()
	r := n.try(racing, t)
	stop()
	if result := <-won; result != nil && r.Failure != "" {
		return report{Index: t.Index, Attempt: t.Attempt, Result: result}
	}
	return r
}

// awaitCommit returns a task's result once it has one, or nil if ctx ends first.
func (n *node) awaitCommit(ctx context.Context, t task) []byte {
	for tick(ctx) {
		if result, err := n.Outputs.Result(n.store, t.name()); err == nil {
			return result
		}
	}
	return nil
}

func (n *node) watch(ctx context.Context, stop context.CancelCauseFunc) {
	for tick(ctx) {
		if _, err := n.store.Stat(store.Join(n.round, specFile)); errors.Is(err, fs.ErrNotExist) {
			stop(errors.New("the runner has withdrawn this work"))
		} else if status := n.status.Swap(nil); status != nil {
			_ = n.send(*status) // the next will do
		}
	}
}

// tick waits for one watchInterval, and reports false if ctx ends first.
func tick(ctx context.Context) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(watchInterval):
		return true
	}
}

// send names messages by their time, so that they are read in order.
func (n *node) send(m message) error {
	return n.messages.post(fmt.Sprint(time.Now().UnixNano(), "-", rand.Text()), m)
}
