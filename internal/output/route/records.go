package route

import (
	"bytes"
	"errors"
	"fmt"

	"mrfs/internal/offheap"
)

// maxRecord bounds the memory that one unfinished record can take.
const maxRecord = 256 << 20

var errUnclosedQuote = errors.New("a quote is never closed")

// Records cuts what is written to it into records.
type Records struct {
	// End is the byte that ends a record.
	End byte
	// Emit gets each record with its End, and must not keep it.
	Emit func(record []byte) error

	// inQuote, if set, is shown each line and says whether the record goes on.
	inQuote   func(line []byte) bool
	pending   offheap.Buffer
	lineStart int // in pending
	count     int64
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
		if r.pending.Len()+n > maxRecord {
			return 0, r.fail(r.tooLong())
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
		if r.inQuote != nil && r.inQuote(record[r.lineStart:]) {
			if r.pending.Len() == 0 {
				if err := r.pending.Append(record); err != nil {
					return 0, r.fail(err)
				}
			}
			r.lineStart = r.pending.Len()
			continue
		}
		if err := r.Emit(record); err != nil {
			return 0, r.fail(err)
		}
		r.pending.Free()
		r.lineStart = 0
		r.count++
	}
	return len(p), nil
}

// Close ends an unfinished last record.
func (r *Records) Close() error {
	if r.pending.Len() > r.lineStart {
		if _, err := r.Write([]byte{r.End}); err != nil {
			return err
		}
	}
	if r.pending.Len() > 0 {
		return r.fail(errUnclosedQuote)
	}
	return nil
}

func (r *Records) tooLong() error {
	if r.lineStart > 0 {
		return fmt.Errorf("%w within %d MiB", errUnclosedQuote, maxRecord>>20)
	}
	return fmt.Errorf("longer than %d MiB", maxRecord>>20)
}

func (r *Records) fail(err error) error { return fmt.Errorf("record %d: %w", r.count+1, err) }
