package inspect

import (
	"context"
	"errors"
	"math"
	"sync/atomic"

	"mrfs/store"
)

// A meter is a store whose reads are counted and can be stopped, which is how a
// long scan is cut short wherever in the reader it is. It serves one task at a time.
type meter struct {
	store.Store
	task        atomic.Pointer[context.Context]
	read, limit atomic.Int64
}

var errAllowance = errors.New("the allowance of bytes is used up")

const unlimited = math.MaxInt64 / 2

func (m *meter) begin(task context.Context) {
	m.task.Store(&task)
	m.read.Store(0)
	m.allow(unlimited)
}

// allow makes reads fail once n more bytes have been read.
func (m *meter) allow(n int64) { m.limit.Store(m.read.Load() + n) }

// Unwrap implements [store.Wrapper].
func (m *meter) Unwrap(string) store.Store { return m.Store }

func (m *meter) Open(loc string) (store.File, error) { return m.metered(m.Store.Open(loc)) }

// OpenVersion implements [store.VersionOpener].
func (m *meter) OpenVersion(info store.Info) (store.File, error) {
	return m.metered(store.OpenVersion(m.Store, info))
}

func (m *meter) metered(f store.File, err error) (store.File, error) {
	if err != nil {
		return nil, err
	}
	return meteredFile{f, m}, nil
}

type meteredFile struct {
	store.File
	meter *meter
}

func (f meteredFile) ReadAt(p []byte, off int64) (int, error) {
	m := f.meter
	if err := (*m.task.Load()).Err(); err != nil {
		return 0, err
	}
	if m.read.Load() > m.limit.Load() {
		return 0, errAllowance
	}
	n, err := f.File.ReadAt(p, off)
	m.read.Add(int64(n))
	return n, err
}
