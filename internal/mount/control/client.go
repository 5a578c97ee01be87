package control

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"
)

// connect finds a live mount. It clears a dead one if asked to, and fails either way.
func connect(dir string, clearDead bool) (*Point, *Conn, error) {
	point, err := Find(dir)
	if point == nil {
		return nil, nil, cmp.Or(err, fmt.Errorf("%s is not a mrfs mount; check the path, or mount it first", dir))
	}
	conn, err := point.Dial()
	switch {
	case !errors.Is(err, ErrNoServer) || !point.Dead():
		return point, conn, err
	case !clearDead:
		return nil, nil, fmt.Errorf("the mount %s is dead: its server has gone; clear it with mrfs unmount", dir)
	}
	return nil, nil, cmp.Or(point.Detach(), fmt.Errorf("the mount %s was dead and is now cleared; nothing was committed, so run the job again", dir))
}

// SyncMount waits until every closed output file is in its store.
func SyncMount(dir string) error {
	_, conn, err := connect(dir, false)
	if err != nil {
		return err
	}
	defer conn.Close()
	return conn.Call(Sync)
}

// AbortMount removes what the mount wrote, and unmounts it even if it is busy.
func AbortMount(dir string) error {
	_, conn, err := connect(dir, true)
	if err != nil {
		return err
	}
	defer conn.Close()
	return conn.Call(Abort)
}

// CommitMount unmounts and commits. It leaves alone a mount with open writers
// and, unless evenIfBusy, one that is in use at all.
func CommitMount(dir string, evenIfBusy bool) error {
	point, conn, err := connect(dir, true)
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := conn.Call(Prepare); err != nil {
		return err
	}
	if err := point.unmountSoon(evenIfBusy); err != nil {
		return err
	}
	return conn.Call(Commit)
}

// unmountSoon allows for processes that are just exiting.
func (p *Point) unmountSoon(evenIfBusy bool) error {
	const patience = time.Second
	err := p.Unmount()
	if errors.Is(err, ErrBusy) && evenIfBusy {
		return p.Detach()
	}
	for start := time.Now(); errors.Is(err, ErrBusy) && time.Since(start) < patience; err = p.Unmount() {
		time.Sleep(patience / 20)
	}
	if errors.Is(err, ErrBusy) {
		users := cmp.Or(strings.Join(p.Users(), ", "), "another process")
		return fmt.Errorf("%w: it is in use by %s; leave it and unmount again, as nothing is committed yet", err, users)
	}
	return err
}
