package store

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"mrfs/internal/base/host"
)

// A localLock is a file that its holder has made exclusively, which is atomic on shared
// file systems too, and has written its mark in. flock alone would not do, as NFS and Lustre
// may be mounted with none, or with one that other machines do not see.
//
// Whether a holder on this machine is dead, [host.Holder.Fate] tells at once. For other
// machines the holder keeps renewing the file's time, and counts as dead when that stands still.
type localLock struct {
	file     *os.File
	mark     string
	released atomic.Bool
}

// Tests shorten these.
var (
	lockRenewal = 3 * time.Second
	lockLease   = 30 * time.Second
)

// mostClockSkew is how far apart machines' clocks are taken to be, at worst.
const mostClockSkew = 10 * time.Minute

var errLockGone = errors.New("this job's lock was removed, or taken by another job after it went unrenewed")

// Lock implements [Store]. If another machine has the lock, it waits to see whether that
// is still renewed: a few seconds if so, and up to 30 s if not.
func (st Local) Lock(loc string) (Lock, error) {
	for {
		lock, err := makeLock(loc)
		if err == nil {
			return lock, nil
		}
		if errors.Is(err, fs.ErrExist) {
			err = st.removeIfDead(loc)
		}
		if err != nil && !errors.Is(err, errLockGone) {
			return nil, err
		}
	}
}

func makeLock(loc string) (*localLock, error) {
	f, err := os.OpenFile(loc, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return nil, err
	}
	// Until it is held and marked, another job may take the file for a dead one's.
	l := &localLock{file: f}
	err = errLockGone
	if host.Hold(f) {
		l.writeMark()
		err = l.Check()
	}
	if err != nil {
		_ = f.Close()
		return nil, err
	}
	l.renewEvery(lockRenewal)
	return l, nil
}

// writeMark leaves the file empty on a full disk, where this job may be about to make room.
func (l *localLock) writeMark() {
	name, _ := os.Hostname()
	l.mark = fmt.Sprintf("%s %s\nprocess %d on %q\n", host.Self(l.file), rand.Text(), os.Getpid(), name)
	_, err := l.file.WriteString(l.mark)
	if err == nil && !host.OnOwnDisk(l.file) {
		err = l.file.Sync() // or other machines would not see it
	}
	if err != nil {
		l.mark, _ = "", l.file.Truncate(0)
	}
}

// renewEvery goes on after a failure, and leaves it to Check to tell.
func (l *localLock) renewEvery(interval time.Duration) {
	time.AfterFunc(interval, func() {
		if l.released.Load() {
			return
		}
		if l.Check() == nil {
			now := unix.Timespec{Nsec: unix.UTIME_NOW} // by the file server's clock, if there is one
			_ = unix.UtimesNanoAt(unix.AT_FDCWD, l.file.Name(), []unix.Timespec{now, now}, unix.AT_SYMLINK_NOFOLLOW)
		}
		l.renewEvery(interval)
	})
}

func (l *localLock) Check() error {
	named, err := lookAtLock(l.file.Name())
	if err != nil {
		return err
	}
	defer named.file.Close()
	same := named.mark == l.mark
	if same && l.mark == "" {
		held, err := l.file.Stat()
		same = err == nil && os.SameFile(held, named.info)
	}
	if !same {
		return fmt.Errorf("%s: %w", l.file.Name(), errLockGone)
	}
	return nil
}

func (l *localLock) Release() error {
	l.released.Store(true)
	err := l.Check()
	if err == nil {
		err = os.Remove(l.file.Name())
	}
	return errors.Join(err, l.file.Close())
}

// A lockSight is a lock's file as it was at one moment. The caller closes the file.
type lockSight struct {
	file *os.File
	info fs.FileInfo
	mark string
}

// lookAtLock opens the file anew, since only that makes NFS ask its server.
func lookAtLock(loc string) (s lockSight, err error) {
	if s.file, err = os.OpenFile(loc, os.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0); err == nil {
		const longestMark = 512
		mark, readErr := io.ReadAll(io.NewSectionReader(s.file, 0, longestMark))
		s.mark = string(mark)
		s.info, err = s.file.Stat()
		if err = cmp.Or(readErr, err); err != nil {
			_ = s.file.Close()
		}
	}
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ESTALE) {
		err = fmt.Errorf("%s: %w", loc, errLockGone)
	}
	return s, err
}

// checkUnchanged fails with [ErrLocked] if the lock has since been renewed, or has passed to another job.
func (s lockSight) checkUnchanged() error {
	now, err := lookAtLock(s.file.Name())
	if err != nil {
		return err
	}
	defer now.file.Close()
	if now.mark != s.mark || !now.info.ModTime().Equal(s.info.ModTime()) || s.mark == "" && !os.SameFile(now.info, s.info) {
		return s.locked()
	}
	return nil
}

func (s lockSight) locked() error {
	return &fs.PathError{Op: "lock", Path: s.file.Name(), Err: ErrLocked}
}

// awaitLapse watches for a renewal. It compares clocks only for a lock that is older than any skew explains.
func (s lockSight) awaitLapse() error {
	if time.Since(s.info.ModTime()) > lockLease+mostClockSkew {
		return nil
	}
	const looks = 100
	for range looks {
		time.Sleep(lockLease / looks)
		if err := s.checkUnchanged(); err != nil {
			return err
		}
	}
	return nil
}

// removeIfDead fails with [ErrLocked] if the lock's holder is alive.
func (st Local) removeIfDead(loc string) error {
	seen, err := lookAtLock(loc)
	if err != nil {
		return err
	}
	defer seen.file.Close()
	holder, _, _ := strings.Cut(seen.mark, " ")
	switch host.ParseHolder(holder).Fate(seen.file) {
	case host.Alive:
		return seen.locked()
	case host.Unknown:
		if err := seen.awaitLapse(); err != nil {
			return err
		}
	case host.Dead:
	}
	// Of two jobs that both found it dead, the slower must not remove the other's new lock.
	removing, err := st.Lock(loc + "-takeover")
	if errors.Is(err, ErrLocked) {
		return seen.locked()
	} else if err != nil {
		return err
	}
	if err = seen.checkUnchanged(); err == nil {
		err = ignoreMissing(os.Remove(loc))
	}
	return cmp.Or(err, removing.Release())
}
