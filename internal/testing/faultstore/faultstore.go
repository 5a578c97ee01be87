// Package faultstore is a store for tests that fails its Nth call.
package faultstore

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"mrfs/store"
)

// A Fault is a way to fail.
type Fault string

// All but LostReply leave the call undone.
const (
	// Blip fails one call, in a way that a retry may mend.
	Blip Fault = "blip"
	// Refusal fails one call, in a way that is not tried again.
	Refusal Fault = "refusal"
	// LostReply makes one call and reports that it failed.
	LostReply Fault = "lost-reply"
	// Death fails that call and all later ones, which leaves what kill -9 would.
	Death Fault = "death"
)

var changes = []string{"mkdir", "create", "write", "finish", "rename", "remove", "lock", "release"}

// ErrInjected is in every error that a Store makes up.
var ErrInjected = errors.New("injected fault")

// A Store is the local store, less its syncs, with one fault. Only locations
// below Under count as calls. To LostReply and Death only changes do, since at any
// other call they would repeat a Refusal, or the Death at the next change.
type Store struct {
	Under string
	Fault Fault
	// At is the call to fail, from 1. Or On is the start of its name and location,
	// as in "rename /out/_SUCCESS".
	At int
	On string
	// Before, if set, sees each call first.
	Before func(op, loc string)

	local store.Local
	mu    sync.Mutex
	calls int
	hit   string
	held  []func() error
}

var _ store.Store = (*Store)(nil)

// Hit describes the call that failed, and is empty if there were too few.
func (s *Store) Hit() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.hit
}

// Exit lets go of the locks, as the kernel does when a process ends.
func (s *Store) Exit() {
	for _, release := range s.held {
		_ = release()
	}
}

func (s *Store) call(op, loc string, do func() error) error {
	if !store.Within(loc, s.Under) {
		return do()
	}
	if s.Before != nil {
		s.Before(op, loc)
	}
	s.mu.Lock()
	counts := slices.Contains(changes, op) || s.Fault != LostReply && s.Fault != Death
	if counts {
		s.calls++
	}
	first := counts && s.hit == "" && (s.calls == s.At || s.On != "" && strings.HasPrefix(op+" "+loc, s.On))
	fails := first || s.Fault == Death && s.hit != ""
	if first {
		s.hit = fmt.Sprintf("%s at call %d, %s %s", s.Fault, s.calls, op, strings.TrimPrefix(loc, s.Under))
	}
	s.mu.Unlock()
	switch {
	case !fails:
		return do()
	case s.Fault == LostReply:
		_ = do()
		fallthrough
	case s.Fault == Blip:
		return fmt.Errorf("%s %s: %w", op, loc, ErrInjected)
	}
	return fmt.Errorf("%s %s: %w: %w", op, loc, ErrInjected, fs.ErrInvalid)
}

func get[T any](s *Store, op, loc string, do func(string) (T, error)) (got T, err error) {
	err = s.call(op, loc, func() (err error) {
		got, err = do(loc)
		return err
	})
	return got, err
}

// Unwrap implements [store.Wrapper].
func (s *Store) Unwrap(string) store.Store { return s.local }

// Resolve never fails.
func (s *Store) Resolve(typed string) (string, error) { return s.local.Resolve(typed) }

// Stat implements [store.Store].
func (s *Store) Stat(loc string) (store.Info, error) { return get(s, "stat", loc, s.local.Stat) }

// List implements [store.Store].
func (s *Store) List(dir string) ([]store.Info, error) {
	entries, err := get(s, "list", dir, s.local.List)
	if err != nil {
		return nil, err
	}
	return entries, nil
}

// Mkdir implements [store.Store].
func (s *Store) Mkdir(dir string) error {
	return s.call("mkdir", dir, func() error { return s.local.Mkdir(dir) })
}

// Rename implements [store.Store].
func (s *Store) Rename(from, to string) error {
	return s.call("rename", to, func() error { return s.local.Rename(from, to) })
}

// Remove implements [store.Store].
func (s *Store) Remove(loc string) error {
	return s.call("remove", loc, func() error { return s.local.Remove(loc) })
}

// Sync only checks that the locations exist.
func (s *Store) Sync(locs ...string) error {
	for _, loc := range locs {
		if s.Before != nil {
			s.Before("sync", loc)
		}
		if _, err := s.local.Stat(loc); err != nil {
			return err
		}
	}
	return s.call("sync", locs[0], func() error { return nil })
}

// Open implements [store.Store].
func (s *Store) Open(loc string) (store.File, error) {
	f, err := get(s, "open", loc, s.local.Open)
	if err != nil {
		if f != nil {
			_ = f.Close()
		}
		return nil, err
	}
	return file{f, s, loc}, nil
}

type file struct {
	store.File
	s   *Store
	loc string
}

func (f file) ReadAt(p []byte, off int64) (int, error) {
	n, err := get(f.s, "read", f.loc, func(string) (int, error) { return f.File.ReadAt(p, off) })
	if errors.Is(err, ErrInjected) {
		return 0, err
	}
	return n, err
}

// Create implements [store.Store].
func (s *Store) Create(loc string) (store.Writer, error) {
	w, err := get(s, "create", loc, s.local.Create)
	if err != nil {
		if w != nil {
			_ = w.Finish()
		}
		return nil, err
	}
	return writer{w, s, loc}, nil
}

type writer struct {
	w   store.Writer
	s   *Store
	loc string
}

func (w writer) Write(p []byte) (int, error) {
	return get(w.s, "write", w.loc, func(string) (int, error) { return w.w.Write(p) })
}

func (w writer) Finish() error {
	closed := w.w.Finish()
	return w.s.call("finish", w.loc, func() error { return closed })
}

func (w writer) Abort() {
	_ = w.w.Finish()
	_ = w.s.Remove(w.loc)
}

// Lock implements [store.Store]. A lock that is not released lasts until Exit.
func (s *Store) Lock(loc string) (store.Lock, error) {
	l, err := get(s, "lock", loc, s.local.Lock)
	if l != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.held = append(s.held, l.Release)
	}
	if err != nil {
		return nil, err
	}
	return lock{l, s, loc}, nil
}

type lock struct {
	l   store.Lock
	s   *Store
	loc string
}

func (l lock) Check() error   { return l.s.call("check", l.loc, l.l.Check) }
func (l lock) Release() error { return l.s.call("release", l.loc, l.l.Release) }
