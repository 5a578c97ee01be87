package hdfs

import (
	"errors"
	"io/fs"
	"sync"

	gohdfs "github.com/colinmarc/hdfs/v2"

	"mrfs/store"
)

// A lock is an empty file that is kept open for writing. The NameNode lets one
// client at a time do that, under a lease which the library renews every second.
// After 60 s without that heartbeat, the NameNode gives the lease to the next
// client that opens the file, in one step and by its own clock.
type lock struct {
	store *Store
	loc   string
	info  fs.FileInfo

	mu    sync.Mutex
	lease *gohdfs.FileWriter
}

var errLockLost = final{errors.New("this job's lock was removed, or taken by another job after 60 s without a heartbeat")}

// Lock implements [store.Store]. A dead process holds its locks for 60 s.
func (s *Store) Lock(loc string) (store.Lock, error) {
	l := &lock{store: s, loc: loc}
	err := s.call("lock", loc, func(c *client, name string) (err error) {
		if err := checkName(name); err != nil {
			return err
		}
		if l.lease == nil {
			if l.lease, err = takeLease(c, name); err != nil {
				return err
			}
		}
		if l.info, err = c.Stat(name); err != nil {
			return err
		}
		if err = checkReplicated(l.info, fixStripedOutput); err != nil {
			_ = c.Remove(name)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return l, nil
}

func takeLease(c *client, name string) (*gohdfs.FileWriter, error) {
	for {
		// Whoever may write in the directory may take over from a dead job.
		lease, err := c.create(name, c.replication, 0o666)
		if !errors.Is(err, fs.ErrExist) {
			return lease, err
		}
		lease, err = c.Append(name)
		if class, _ := exception(err); class == "AlreadyBeingCreatedException" {
			return nil, final{because(store.ErrLocked, "%v (on HDFS a dead job's lock lasts 60 s)", store.ErrLocked)}
		}
		if !errors.Is(err, fs.ErrNotExist) {
			return lease, c.blameKeyServer(err)
		}
		// Its holder has just released it, unless a directory is in the way.
		if info, err := c.Stat(name); err == nil && info.IsDir() {
			return nil, fs.ErrExist
		}
	}
}

// Check asks the NameNode, which refuses a sync from any client but the lease's holder.
func (l *lock) Check() error { return l.store.call("lock", l.loc, l.check) }

func (l *lock) check(c *client, name string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	now, err := c.Stat(name)
	if err == nil && !sameFile(now, l.info) {
		return errLockLost
	}
	if err == nil {
		err = l.lease.Hsync()
	}
	if class, _ := exception(err); class == "LeaseExpiredException" || errors.Is(err, fs.ErrNotExist) {
		return errLockLost
	}
	return err
}

func (l *lock) Release() error {
	var sent bool
	return l.store.call("unlock", l.loc, func(c *client, name string) error {
		err := l.check(c, name)
		if sent && errors.Is(err, errLockLost) {
			return nil // only the reply was lost
		}
		if err != nil {
			return err
		}
		sent = true
		return c.Remove(name)
	})
}
