package runner

import (
	"bytes"
	"context"

	"mrfs/internal/ctxio"
)

// A printer copies the stdout of finished tasks to the job's.
type printer struct{ lastHeader []byte }

// print leaves out a header that repeats the last one printed.
func (p *printer) print(ctx context.Context, r *run, t task, res *result) error {
	file, skip := r.spec.Outputs.PrivateFile(t.name(), stdoutFile), 0
	if bytes.Equal(res.Header, p.lastHeader) {
		skip = len(res.Header)
	} else if res.Header != nil {
		p.lastHeader = res.Header
	}
	// Nothing can interrupt a write to a reader that has stalled.
	copied := make(chan error, 1)
	go func() { copied <- copyTo(ctxio.Writer(ctx, r.stdout), r.store, file, int64(skip)) }()
	select {
	case <-ctx.Done():
		return nil
	case err := <-copied:
		if err != nil || !r.scratch {
			return err
		}
	}
	return r.store.Remove(file)
}
