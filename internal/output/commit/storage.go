package commit

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"syscall"

	"mrfs/internal/output/spool"
	"mrfs/store"

	"github.com/cenkalti/backoff/v5"
	"golang.org/x/sync/errgroup"
)

// storage is one directory's store, with retries for the calls that change it.
type storage struct {
	store.Store
	traits store.Traits
}

// Unwrap implements [store.Wrapper].
func (s storage) Unwrap(string) store.Store { return s.Store }

// No retry mends these. A store that reports a deadline has already waited.
var lastingErrors = []error{
	fs.ErrPermission, fs.ErrNotExist, fs.ErrInvalid, errors.ErrUnsupported, os.ErrDeadlineExceeded,
	syscall.ENOSPC, syscall.EDQUOT, syscall.EROFS, syscall.ENAMETOOLONG, syscall.ENOTEMPTY,
}

// retry repeats op while its error may pass.
func (s storage) retry(op func() error) error {
	wait := backoff.NewExponentialBackOff()
	wait.InitialInterval, wait.Multiplier = s.traits.FirstWait, 2
	_, err := backoff.Retry(context.Background(), func() (struct{}, error) {
		err := op()
		for _, lasting := range lastingErrors {
			if errors.Is(err, lasting) {
				return struct{}{}, backoff.Permanent(err)
			}
		}
		return struct{}{}, err
	}, backoff.WithBackOff(wait), backoff.WithMaxTries(uint(max(1, s.traits.Tries))), backoff.WithMaxElapsedTime(0))
	if permanent, ok := errors.AsType[*backoff.PermanentError](err); ok {
		return permanent.Unwrap()
	}
	return err
}

func missing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

func unlessMissing(err error) error {
	if missing(err) {
		return nil
	}
	return err
}

func (s storage) exists(loc string) (bool, error) {
	_, err := s.Stat(loc)
	return err == nil, unlessMissing(err)
}

func (s storage) mkdir(loc string) error { return s.retry(func() error { return s.Mkdir(loc) }) }

func (s storage) remove(loc string) error {
	return s.retry(func() error { return unlessMissing(s.Remove(loc)) })
}

func (s storage) removeAll(loc string) error {
	return s.retry(func() error {
		err := store.RemoveAll(s, loc)
		if errors.Is(err, fs.ErrPermission) && s.traits.OSPaths {
			spool.OpenUp(loc)
			return store.RemoveAll(s, loc)
		}
		return err
	})
}

// removeIfEmpty removes loc if it is an empty directory.
func (s storage) removeIfEmpty(loc string) error {
	info, err := s.Stat(loc)
	if err != nil || !isRealDir(info) {
		return unlessMissing(err)
	}
	if entries, err := s.List(loc); err != nil || len(entries) > 0 {
		return unlessMissing(err)
	}
	return s.remove(loc)
}

// A countingWriter tells the store's errors from those of what is written.
type countingWriter struct {
	w    io.Writer
	size int64
	err  error
}

func (c *countingWriter) Write(p []byte) (n int, err error) {
	if c.err == nil {
		n, c.err = c.w.Write(p)
		c.size += int64(n)
	}
	return n, c.err
}

// put writes a file. No store can go on after a failed write, so each further try
// removes what is there, and calls fill for the whole file again.
func (s storage) put(create func() (store.Writer, error), remove func() error, fill func(io.Writer) error) (size int64, err error) {
	tried := false
	err = s.retry(func() error {
		if tried {
			if err := remove(); err != nil {
				return err
			}
		}
		tried = true
		w, err := create()
		if err != nil {
			return err
		}
		counted := &countingWriter{w: w}
		if err := fill(counted); err != nil {
			w.Abort()
			if counted.err != nil {
				return counted.err
			}
			return backoff.Permanent(err)
		}
		size = counted.size
		return w.Finish()
	})
	return size, err
}

// putBytes writes an ordinary file of the job's own.
func (s storage) putBytes(loc string, data []byte) error {
	_, err := s.put(func() (store.Writer, error) { return s.Create(loc) }, func() error { return s.remove(loc) }, writing(data))
	return err
}

func writing(data []byte) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}
}

// steps calls each function in turn until one fails.
func steps(fns ...func() error) error {
	for _, fn := range fns {
		if err := fn(); err != nil {
			return err
		}
	}
	return nil
}

// inParallel calls fn for each item until one fails, as many at once as the store likes.
func inParallel[T any](traits store.Traits, items []T, fn func(int, T) error) error {
	workers := max(1, traits.Changes)
	group, failed := errgroup.WithContext(context.Background())
	for worker := range min(workers, len(items)) {
		group.Go(func() error {
			for i := worker; i < len(items) && failed.Err() == nil; i += workers {
				if err := fn(i, items[i]); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}
