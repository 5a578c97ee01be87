package runner

import (
	"bytes"
	"context"

	"mrfs/internal/base/ctxio"
	"mrfs/internal/format/dialect"
)

// A printer copies the stdout of finished tasks to the job's.
type printer struct {
	lastHeader []byte
	table      dialect.Agreement
}

// print leaves out a header that repeats the last one printed. Under table the
// tasks' files have only rows, and the first header goes before them.
func (p *printer) print(ctx context.Context, r *run, t task, res *result) error {
	file, skip := r.spec.Outputs.PrivateFile(t.name(), stdoutFile), 0
	if bytes.Equal(res.Header, p.lastHeader) {
		skip = len(res.Header)
	} else if res.Header != nil {
		p.lastHeader = res.Header
	}
	var header []byte
	if p.table.Header.Row == "" {
		header = res.Notes.Header.Text(r.recordEnd())
	}
	if err := p.table.Add(res.Notes.Header, t.writer()); err != nil {
		return finalFailure{err}
	}
	// Nothing can interrupt a write to a reader that has stalled.
	copied := make(chan error, 1)
	go func() {
		var err error
		if header != nil {
			_, err = r.stdout.Write(header)
		}
		if err == nil {
			err = copyTo(ctxio.Writer(ctx, r.stdout), r.store, file, int64(skip))
		}
		copied <- err
	}()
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
