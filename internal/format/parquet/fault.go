package parquet

import (
	"errors"
	"fmt"

	"mrfs/internal/format/container"
)

// A fault is an error on its way out of the decoders, as a panic. Returning it from each
// value would slow every row, and a library's own panics have to be caught in any case.
type fault struct{ cause error }

func fail(cause error) { panic(fault{cause}) }

func corrupt(format string, args ...any) {
	fail(fmt.Errorf("corrupt Parquet file: %s", fmt.Sprintf(format, args...)))
}

// check fails on the error with which a library refuses what.
func check(what string, err error) {
	if err != nil {
		corrupt("%s: %v", what, err)
	}
}

// errUnforeseen marks a panic that no check came before.
var errUnforeseen = errors.New("corrupt Parquet file: it cannot be decoded")

// caught turns a panic into an error at a stored offset, unless it has a nearer one.
func caught(recovered any, offset int64) *container.Error {
	switch r := recovered.(type) {
	case *container.Error:
		return r
	case fault:
		return &container.Error{Offset: offset, Cause: r.cause}
	}
	return &container.Error{Offset: offset, Cause: fmt.Errorf("%w (%v)", errUnforeseen, recovered)}
}
