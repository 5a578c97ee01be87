package store_test

import (
	"context"
	"errors"
	"testing"

	"mrfs/store"
)

// A versioned store has every optional interface that a wrapper must pass on.
type versioned struct {
	store.Store
	cancelled func() error
}

var errOpenedVersion = errors.New("opened by version")

func (versioned) Traits(string) store.Traits                 { return store.Traits{Changes: 99} }
func (versioned) OpenVersion(store.Info) (store.File, error) { return nil, errOpenedVersion }
func (versioned) Open(string) (store.File, error)            { return nil, errors.ErrUnsupported }
func (v versioned) Mkdir(string) error                       { return v.cancelled() }
func (versioned) WithContext(ctx context.Context) store.Store {
	return versioned{cancelled: ctx.Err}
}

type silent struct{ store.Store }

func TestMuxPassesOptionalInterfacesOn(t *testing.T) {
	st := store.Mux{"file": store.Local{}, "v": store.Mux{"v": versioned{}}}
	if got := store.TraitsOf(st, "v://a/b"); got != (store.Traits{Changes: 99}) {
		t.Errorf("traits %+v", got)
	}
	if !store.TraitsOf(st, "/a").OSPaths {
		t.Error("a path is not the kernel's")
	}
	if _, err := store.OpenVersion(st, store.Info{Path: "v://a/b", Version: "1"}); !errors.Is(err, errOpenedVersion) {
		t.Errorf("with a version: %v", err)
	}
	if _, err := store.OpenVersion(st, store.Info{Path: "v://a/b"}); !errors.Is(err, errors.ErrUnsupported) {
		t.Errorf("without a version: %v", err)
	}
	if _, ok := store.As[store.VersionOpener](st, "unknown://a/b"); ok {
		t.Error("an unknown scheme has versions")
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := store.WithContext(ctx, st).Mkdir("v://a/b"); !errors.Is(err, context.Canceled) {
		t.Errorf("after cancelling: %v", err)
	}
}

func TestAStoreThatDeclaresNothingIsJudgedByItsLocations(t *testing.T) {
	if got := store.TraitsOf(silent{}, "/a"); got != (store.Local{}).Traits("/a") {
		t.Errorf("a path: %+v", got)
	}
	if got := store.TraitsOf(silent{}, "x://a/b"); got.OSPaths || got.Rewritable || got.Reserved != ":" || got.Tries != 6 {
		t.Errorf("a URI: %+v", got)
	}
}
