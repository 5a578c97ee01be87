package spool

import "mrfs/store"

// Unsynced is a store for files that are worth nothing after a crash.
type Unsynced struct{ store.Store }

// Unwrap implements [store.Wrapper].
func (u Unsynced) Unwrap(string) store.Store { return u.Store }

// Sync does nothing.
func (Unsynced) Sync(...string) error { return nil }
