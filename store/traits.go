package store

import (
	"context"
	"time"
)

// Traits are what callers need to know of a store to use it well.
type Traits struct {
	// OSPaths means that a location is a path which this machine's kernel knows:
	// package os works on it, it has links and modes, and another machine may not see it.
	OSPaths bool
	// Rewritable means that bytes which a file holds can be overwritten, under a
	// reader that has it open.
	Rewritable bool
	// Reserved holds the characters that no name may have, besides "/" and NUL.
	Reserved string
	// Listings is how many directories are best listed at once, and Changes how
	// many files are best written, renamed or removed at once.
	Listings, Changes int
	// Tries is how often a caller should try a change that fails for a passing
	// reason. It waits FirstWait after the first try, and twice as long after each other.
	Tries     int
	FirstWait time.Duration
}

// A Declarer is a Store that states its traits.
type Declarer interface {
	Traits(loc string) Traits
}

// TraitsOf returns the traits of the store that holds loc. A store that declares
// none is taken for a disk if loc is a path, and for a cluster's file system if it is a URI.
func TraitsOf(st Store, loc string) Traits {
	if declarer, ok := As[Declarer](st, loc); ok {
		return declarer.Traits(loc)
	}
	if root, _ := Cut(loc); root == "" {
		return Local{}.Traits(loc)
	}
	return Traits{Reserved: ":", Listings: 16, Changes: 4, Tries: 6, FirstWait: 500 * time.Millisecond}
}

// A Wrapper is a Store that passes calls on to another. Through it [As] finds the
// optional interfaces of that store, which embedding a Store would hide.
type Wrapper interface {
	// Unwrap returns the store that gets the calls for loc, or nil if there is none.
	Unwrap(loc string) Store
}

// As returns the outermost store that serves loc and has the optional interface T.
// A [Wrapper] that must see the calls of T therefore implements T itself.
func As[T any](st Store, loc string) (found T, ok bool) {
	for {
		if found, ok = st.(T); ok {
			return found, true
		}
		wrapper, wraps := st.(Wrapper)
		if !wraps {
			return found, false
		}
		st = wrapper.Unwrap(loc)
	}
}

// A VersionOpener is a Store that gives each content of a file an [Info.Version].
type VersionOpener interface {
	// OpenVersion opens the file that Stat or List described, without a call to
	// the store. Each read gives that version's bytes or fails, with [ErrReplaced]
	// or [fs.ErrNotExist]. The file's Stat returns info.
	OpenVersion(info Info) (File, error)
}

// OpenVersion opens the file that info describes: that very version, if it has one.
func OpenVersion(st Store, info Info) (File, error) {
	if opener, ok := As[VersionOpener](st, info.Path); ok && info.Version != "" {
		return opener.OpenVersion(info)
	}
	return st.Open(info.Path)
}

// A Canceller is a Store whose calls can be cut short.
type Canceller interface {
	// WithContext returns a view of the store in which calls, and reads of the
	// files that it opens, fail as soon as ctx ends.
	WithContext(ctx context.Context) Store
}

// WithContext returns a view of st that ctx cancels, or st if its calls always run to their end.
// Work that must outlast ctx, such as clearing up, goes to st itself.
func WithContext(ctx context.Context, st Store) Store {
	if canceller, ok := st.(Canceller); ok {
		return canceller.WithContext(ctx)
	}
	return st
}
