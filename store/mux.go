package store

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A Mux is a Store that passes each call on by its location's scheme. Plain
// paths go to the store for "file". Only Resolve checks that the scheme is known.
type Mux map[string]Store

var (
	_ Store     = Mux{}
	_ Locator   = Mux{}
	_ Wrapper   = Mux{}
	_ Canceller = Mux{}
)

func (m Mux) of(loc string) Store {
	root, _ := Cut(loc)
	if root == "" {
		return m["file"]
	}
	scheme, _, _ := strings.Cut(root, ":")
	return m[strings.ToLower(scheme)]
}

// Unwrap implements [Wrapper].
func (m Mux) Unwrap(loc string) Store { return m.of(loc) }

// WithContext implements [Canceller].
func (m Mux) WithContext(ctx context.Context) Store {
	view := make(Mux, len(m))
	for scheme, st := range m {
		view[scheme] = WithContext(ctx, st)
	}
	return view
}

// Resolve implements [Store].
func (m Mux) Resolve(typed string) (string, error) {
	st := m.of(typed)
	if st == nil {
		known := strings.Join(slices.Sorted(maps.Keys(m)), ":// or ")
		return "", fmt.Errorf("%s: unknown scheme; use a path, %s://", typed, known)
	}
	return st.Resolve(typed)
}

// Stat implements [Store].
func (m Mux) Stat(loc string) (Info, error) { return m.of(loc).Stat(loc) }

// List implements [Store].
func (m Mux) List(dir string) ([]Info, error) { return m.of(dir).List(dir) }

// Open implements [Store].
func (m Mux) Open(loc string) (File, error) { return m.of(loc).Open(loc) }

// Create implements [Store].
func (m Mux) Create(loc string) (Writer, error) { return m.of(loc).Create(loc) }

// Mkdir implements [Store].
func (m Mux) Mkdir(dir string) error { return m.of(dir).Mkdir(dir) }

// Rename implements [Store], within one store.
func (m Mux) Rename(from, to string) error { return m.of(from).Rename(from, to) }

// Remove implements [Store].
func (m Mux) Remove(loc string) error { return m.of(loc).Remove(loc) }

// Sync implements [Store], within one store.
func (m Mux) Sync(locs ...string) error {
	if len(locs) == 0 {
		return nil
	}
	return m.of(locs[0]).Sync(locs...)
}

// Lock implements [Store].
func (m Mux) Lock(loc string) (Lock, error) { return m.of(loc).Lock(loc) }

// Hosts implements [Locator].
func (m Mux) Hosts(loc string, start, length int64) []string {
	if locator, ok := As[Locator](m.of(loc), loc); ok {
		return locator.Hosts(loc, start, length)
	}
	return nil
}
