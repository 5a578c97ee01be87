package route

import (
	"bytes"
	"errors"
	"fmt"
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
	pending   []byte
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
		if len(r.pending)+n > maxRecord {
			return 0, r.fail(r.tooLong())
		}
		if len(r.pending) > 0 || !ended {
			r.pending = append(r.pending, record...)
			record = r.pending
		}
		if !ended {
			break
		}
		if r.inQuote != nil && r.inQuote(record[r.lineStart:]) {
			if len(r.pending) == 0 {
				r.pending = append(r.pending, record...)
			}
			r.lineStart = len(r.pending)
			continue
		}
		if err := r.Emit(record); err != nil {
			return 0, r.fail(err)
		}
		r.pending, r.lineStart = r.pending[:0], 0
		r.count++
	}
	return len(p), nil
}

// Close ends an unfinished last record.
func (r *Records) Close() error {
	if len(r.pending) > r.lineStart {
		if _, err := r.Write([]byte{r.End}); err != nil {
			return err
		}
	}
	if len(r.pending) > 0 {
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
