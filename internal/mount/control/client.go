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
	return nil, nil, cmp.Or(point.Detach(), fmt.Errorf("the mount %s was dead and is now cleared; nothing was committed, so run the job again, with --if-exists replace if it left files", dir))
}

// A Client asks things of mounts' servers, and says what it waits for when an
// answer is slow to come.
type Client struct {
	Say func(note string)
	// Quiet leaves out the waits that are a server's ordinary work.
	Quiet bool
	// Unmounting, if set, is called as a commit is about to unmount, after which there is no way back.
	Unmounting func()
}

// Sync waits until every closed output file is in its store.
func (c Client) Sync(dir string) error {
	_, conn, err := connect(dir, false)
	if err != nil {
		return err
	}
	defer conn.Close()
	return c.call(conn, Sync, func() string { return "closed files to reach their store" })
}

// Abort removes what the mount wrote, and unmounts it even if it is busy. It
// wakes a server that is stopped, and kills one that still gives no sign of life.
func (c Client) Abort(dir string) error {
	point, conn, err := connect(dir, true)
	if err != nil {
		return err
	}
	defer conn.Close()
	if err := c.rouse(point); err != nil {
		return err
	}
	return c.call(conn, Abort, func() string { return "the server to remove what it wrote" })
}

// Commit unmounts and commits. It leaves alone a mount with open writers and,
// unless evenIfBusy, one that is in use at all.
func (c Client) Commit(dir string, evenIfBusy bool) error {
	point, conn, err := connect(dir, true)
	if err != nil {
		return err
	}
	defer conn.Close()
	err = c.call(conn, Prepare, func() string {
		if users := point.Users(); len(users) > 0 {
			return "output files to be closed; the mount is in use by " + strings.Join(users, ", ")
		}
		return "output files to be closed, or for another mrfs unmount"
	})
	if err != nil {
		return err
	}
	if c.Unmounting != nil {
		c.Unmounting()
	}
	if err := point.unmountSoon(evenIfBusy); err != nil {
		return err
	}
	return c.call(conn, Commit, func() string { return "the outputs to be delivered and committed" })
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
