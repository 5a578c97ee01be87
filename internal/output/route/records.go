package route

import (
	"bytes"
	"fmt"

	"mrfs/internal/base/offheap"
	"mrfs/internal/format/dialect"
)

// Records cuts what is written to it into records.
type Records struct {
	// End is the byte that ends a record.
	End byte
	// Emit gets each record with its End, and must not keep it.
	Emit func(record []byte) error

	pending offheap.Buffer
	count   int64
}

// Write implements [io.Writer]. An error names the record by its number.
func (r *Records) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		n := bytes.IndexByte(rest, r.End) + 1
		ended := n > 0
		if !ended {
			n = len(rest)
		}
		record := rest[:n]
		rest = rest[n:]
		if r.pending.Len()+n > dialect.MaxRow {
			return 0, r.fail(fmt.Errorf("longer than %d MiB", dialect.MaxRow>>20))
		}
		if r.pending.Len() > 0 || !ended {
			if err := r.pending.Append(record); err != nil {
				return 0, r.fail(err)
			}
			record = r.pending.Bytes()
		}
		if !ended {
			break
		}
		if err := r.Emit(record); err != nil {
			return 0, r.fail(err)
		}
		r.pending.Free()
		r.count++
	}
	return len(p), nil
}

// Close ends an unfinished last record.
func (r *Records) Close() error {
	if r.pending.Len() == 0 {
		return nil
	}
	_, err := r.Write([]byte{r.End})
	return err
}

func (r *Records) fail(err error) error { return fmt.Errorf("record %d: %w", r.count+1, err) }
