package runner

import (
	"crypto/rand"
	"fmt"
	"path"
	"slices"
	"time"

	"mrfs/store"
)

// The runner and a cluster's workers share nothing but the store, so they talk
// through a directory, which is called a round. It holds the stage's spec, one
// mailbox for the workers' messages, and one for each worker's orders. Removing
// it withdraws the round, and stops workers that the cluster has lost track of.
const (
	specFile = "spec"
	// pulseFile is written anew each pulseInterval, for as long as the runner lives.
	pulseFile   = "pulse"
	messagesDir = "messages"
	ordersDir   = "orders"
)

const pulseInterval = time.Minute

// A message is a worker's news. Only a Report and a Request come together.
type message struct {
	Report       *report
	Request      *request
	Warning      string
	Task, Status string
}

// A request is a worker's call for its next task.
type request struct {
	// Worker names its process, and ID the order. Slot is its index in the batch,
	// which passes to another process if the cluster replaces this one.
	Worker, ID, Slot string
	Host             string
	// Addresses are its machine's, by which a store may name that machine too.
	Addresses []string
}

// An order answers a request. One with no task dismisses the worker.
type order struct{ Task *task }

// A mailbox is a directory of small files, each of which shows whole or not at all.
type mailbox struct {
	store store.Store
	dir   string
}

func (m mailbox) post(name string, v any) error {
	data, err := stored.Encode(v)
	if err != nil {
		return err
	}
	loc, unfinished := store.Join(m.dir, name), store.Join(m.dir, "."+rand.Text())
	if objects, ok := store.As[store.ObjectStore](m.store, loc); ok {
		return objects.Put(loc, data)
	}
	if err := store.WriteFile(m.store, unfinished, data); err != nil {
		return err
	}
	return m.store.Rename(unfinished, loc)
}

// names lists the directory. To try a name would be less work, but NFS remembers
// for up to a minute that a name was missing.
func (m mailbox) names() ([]string, error) {
	entries, err := m.store.List(m.dir)
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = path.Base(entry.Path)
	}
	return slices.DeleteFunc(names, store.Hidden), err
}

func (m mailbox) read(name string, v any) error {
	loc := store.Join(m.dir, name)
	data, err := store.ReadFile(m.store, loc)
	if err != nil {
		return err
	}
	if err := stored.Decode(data, v); err != nil {
		return fmt.Errorf("%s: %w", loc, err)
	}
	return nil
}

// discard saves later listings an entry. Readers know what they have read, so it may fail.
func (m mailbox) discard(name string) { _ = m.store.Remove(store.Join(m.dir, name)) }

// pollAfter is how long to leave a mailbox that has been empty for so long. The
// wait adds little to short tasks, and long ones cost the store few calls.
func pollAfter(quiet time.Duration) <-chan time.Time {
	return time.After(min(max(quiet/8, 10*time.Millisecond), time.Second))
}
