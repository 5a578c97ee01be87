package outputs

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"syscall"
	"time"

	"mrfs/internal/output/spool"
	"mrfs/store"

	"github.com/cenkalti/backoff/v5"
	"golang.org/x/sync/errgroup"
)

// storeCalls is how many calls to a store one step has under way at once.
const storeCalls = 4

// storage is a store with retries for the calls that change it.
type storage struct{ store.Store }

// No retry mends these. A store that reports a deadline has already waited.
var lastingErrors = []error{
	fs.ErrPermission, fs.ErrNotExist, fs.ErrInvalid, errors.ErrUnsupported, os.ErrDeadlineExceeded,
	syscall.ENOSPC, syscall.EDQUOT, syscall.EROFS, syscall.ENAMETOOLONG, syscall.ENOTEMPTY,
}

// retry repeats op while its error may pass. A remote store is given long
// enough for a NameNode to fail over.
func retry(loc string, op func() error) error {
	wait, tries := backoff.NewExponentialBackOff(), uint(6)
	wait.Multiplier = 2
	if store.IsLocal(loc) {
		wait.InitialInterval, tries = time.Millisecond, 3
	}
	_, err := backoff.Retry(context.Background(), func() (struct{}, error) {
		err := op()
		for _, lasting := range lastingErrors {
			if errors.Is(err, lasting) {
				return struct{}{}, backoff.Permanent(err)
			}
		}
		return struct{}{}, err
	}, backoff.WithBackOff(wait), backoff.WithMaxTries(tries), backoff.WithMaxElapsedTime(0))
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

// moved reports whether a rename has happened.
func (s storage) moved(from, to string) (bool, error) {
	if there, err := s.exists(from); there || err != nil {
		return false, err
	}
	return s.exists(to)
}

// move renames. If the reply is lost, it looks at what happened.
func (s storage) move(from, to string) error {
	inDoubt := false
	return retry(to, func() error {
		err := s.Rename(from, to)
		if inDoubt = inDoubt || !missing(err); err != nil && inDoubt {
			if done, _ := s.moved(from, to); done {
				return nil
			}
		}
		return err
	})
}

func (s storage) mkdir(loc string) error { return retry(loc, func() error { return s.Mkdir(loc) }) }

func (s storage) remove(loc string) error {
	return retry(loc, func() error { return unlessMissing(s.Remove(loc)) })
}

func (s storage) removeAll(loc string) error {
	return retry(loc, func() error {
		err := store.RemoveAll(s, loc)
		if errors.Is(err, fs.ErrPermission) && store.IsLocal(loc) {
			spool.OpenUp(loc)
			return store.RemoveAll(s, loc)
		}
		return err
	})
}

// removeIfEmpty removes loc if it is an empty directory.
func (s storage) removeIfEmpty(loc string) error {
	info, err := s.Stat(loc)
	if err != nil || !info.IsDir || info.IsLink {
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

// put creates a file of this job's own. No store can go on after a failed
// write, so each try calls fill for the whole file again.
func (s storage) put(loc string, fill func(io.Writer) error) (size int64, err error) {
	tried := false
	err = retry(loc, func() error {
		if tried {
			if err := unlessMissing(s.Remove(loc)); err != nil {
				return err
			}
		}
		tried = true
		w, err := s.Create(loc)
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

func (s storage) putBytes(loc string, data []byte) error {
	_, err := s.put(loc, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
	return err
}

// swapIn makes loc hold data, whole or not at all, even across a crash.
func (s storage) swapIn(loc string, data []byte) error {
	draft := loc + ".new"
	return steps(
		func() error { return s.remove(draft) },
		func() error { return s.putBytes(draft, data) },
		func() error { return s.Sync(draft) },
		func() error { return s.move(draft, loc) },
		func() error { return s.Sync(store.Dir(loc)) })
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

// inParallel calls fn for each item until one fails.
func inParallel[T any](items []T, fn func(int, T) error) error {
	group, failed := errgroup.WithContext(context.Background())
	for worker := range min(storeCalls, len(items)) {
		group.Go(func() error {
			for i := worker; i < len(items) && failed.Err() == nil; i += storeCalls {
				if err := fn(i, items[i]); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}
