package runner

import (
	"context"
	"io"

	"mrfs/internal/mapreduce/engine"
)

// RunOn is Run on an engine of the test's own.
func (j MapReduce) RunOn(ctx context.Context, kind engine.Kind, stdout, stderr io.Writer) error {
	return j.runOn(ctx, kind, stdout, stderr)
}
