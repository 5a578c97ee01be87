// Package engine starts workers, on this machine or on a cluster. It knows
// nothing of tasks: what a worker does, and whether it did, is the caller's.
package engine

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"

	"mrfs/store"
)

// An Engine starts workers.
type Engine interface {
	// Run starts a batch's workers and returns when all have ended. When ctx
	// ends, it cancels them. A nil error does not prove that any of them ran;
	// an [ErrLost] says why some did not finish; any other ends the job.
	Run(ctx context.Context, batch Batch) error
}

// ErrLost marks workers that ended early, where another try may go better.
var ErrLost = errors.New("workers were lost")

// A Batch is some workers that differ only in their index, from 0. A cluster may
// replace a worker that it has lost with another of the same index.
type Batch struct {
	// Name is unique, and fit for a file or a cluster's job.
	Name string
	// Size is the number of workers, and AtOnce the most that may run
	// together: 0 leaves that to the cluster.
	Size, AtOnce int
	// Work is a worker, for an engine that stays in this process.
	Work func(ctx context.Context, index int)
	// Command is a worker for any other engine: the arguments for a copy of
	// this program, less the index, which comes last.
	Command []string
	// Dir is a location in Store that all nodes share. The caller removes it.
	Dir   string
	Store store.Store
	// Args are the user's, for the command that submits the batch.
	Args []string
	// Memory is what each worker may take for its shuffle, in bytes.
	Memory int64
	// A remote engine tells the user through Note why workers have yet to start,
	// and through Warn why it has had to replace one.
	Note, Warn func(message string)
}

// A Kind is an engine and its defaults.
type Kind struct {
	Engine
	// Remote means that workers run Command and share only the stores.
	Remote bool
	// OnlyHDFS means that they share no local path either.
	OnlyHDFS bool
	// Workers is how many tasks to plan for unless the user says.
	Workers int
	Retries int
	// MaxBatch is the most workers in one batch of a remote engine.
	MaxBatch int
}

var kinds = map[string]Kind{
	"local": {Engine: local{}, Workers: runtime.GOMAXPROCS(0)},
	// Slurm's default MaxArraySize is 1001.
	"slurm": {Engine: slurm{}, Remote: true, Workers: 16, Retries: 3, MaxBatch: 1000},
	"yarn":  {Engine: yarn{}, Remote: true, OnlyHDFS: true, Workers: 16, Retries: 3, MaxBatch: 1000},
}

// Named returns an engine; the empty name is "local".
func Named(name string) (Kind, error) {
	if name == "" {
		name = "local"
	}
	kind, ok := kinds[name]
	if !ok {
		return Kind{}, fmt.Errorf("unknown engine %q; use one of %s", name, strings.Join(slices.Sorted(maps.Keys(kinds)), ", "))
	}
	return kind, nil
}
