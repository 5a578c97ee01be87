package outputs

// PLACEHOLDER so that the commands compile: delete this file when the real tree lands.
// The other files here are unchanged copies of the outputs helper's; on a conflict keep the helper's own.

import (
	"context"
	"sync"
)

type tree struct {
	mu  sync.Mutex
	err error
}

func newTree(string, int64) *tree     { return &tree{} }
func (t *tree) addRoot(*format, *dir) {}
func (t *tree) fail(err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.err = err
}
func (t *tree) failure() error            { return t.err }
func (t *tree) packs() []*piece           { return nil }
func (t *tree) pieces() ([]*piece, error) { return nil, nil }
func (t *tree) removeSpools() error       { return nil }
func (t *tree) seal() error               { return nil }
func (t *tree) stop(bool)                 {}
func (t *tree) subdirs(*dir) []string     { return nil }
func (t *tree) unseal()                   {}

// WaitForWriters waits until no file is open for writing.
func (j *Job) WaitForWriters(context.Context) error { return nil }

// Sync waits until every closed file is in its store.
func (j *Job) Sync(context.Context) error { return nil }
