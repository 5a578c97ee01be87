package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// Lock implements [Store] with flock, which the kernel drops when its holder dies.
func (Local) Lock(loc string) (Lock, error) {
	for {
		f, err := os.OpenFile(loc, os.O_RDWR|os.O_CREATE|unix.O_NOFOLLOW, 0o666)
		if err != nil {
			return nil, err
		}
		if err := unix.Flock(int(f.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
			_ = f.Close()
			if errors.Is(err, unix.EWOULDBLOCK) {
				err = ErrLocked
			}
			return nil, &fs.PathError{Op: "lock", Path: loc, Err: err}
		}
		lock := localLock{f}
		err = lock.Check()
		if err == nil {
			return lock, nil
		}
		_ = f.Close()
		// The last holder may have removed the file between our open and flock.
		if !errors.Is(err, errLockGone) {
			return nil, err
		}
	}
}

var errLockGone = errors.New("this job's lock was removed")

type localLock struct{ file *os.File }

func (l localLock) Check() error {
	held, err := l.file.Stat()
	if err != nil {
		return err
	}
	named, err := os.Stat(l.file.Name())
	if errors.Is(err, fs.ErrNotExist) || err == nil && !os.SameFile(held, named) {
		return fmt.Errorf("%s: %w", l.file.Name(), errLockGone)
	}
	return err
}

func (l localLock) Release() error {
	err := l.Check()
	if err == nil {
		err = os.Remove(l.file.Name())
	}
	return errors.Join(err, l.file.Close())
}
