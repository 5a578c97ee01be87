package hdfs

import (
	"errors"
	"fmt"
	"io/fs"
	"time"

	gohdfs "github.com/colinmarc/hdfs/v2"

	"mrfs/store"
)

// The library cannot mend a broken pipeline, so the only cure is to write the
// file again. A writer does that itself while it still has all the bytes.
const maxHeld = 1 << 20

type writer struct {
	cluster   *cluster
	loc, name string

	held      []byte
	streaming bool // held has been sent and dropped
	err       error

	// The file in HDFS; out is nil between tries.
	client    *client
	out       *gohdfs.FileWriter
	info      fs.FileInfo
	written   int64
	pipelines int  // that failed
	short     bool // of one replica
}

// Create implements [store.Store].
func (s *Store) Create(loc string) (store.Writer, error) {
	w := &writer{loc: loc}
	w.cluster, w.name = s.at(loc)
	if err := w.cluster.retry(w.create); err != nil {
		if w.out != nil {
			w.Abort()
		}
		return nil, w.cluster.explain("create", loc, err)
	}
	return w, nil
}

func (w *writer) create(c *client) (err error) {
	if err := checkName(w.name); err != nil {
		return err
	}
	if w.out == nil {
		// For minutes the NameNode goes on offering a dead DataNode, and the library cannot
		// decline it. In a small cluster, only a shorter pipeline can miss it.
		replication := c.replication
		if w.short = w.pipelines >= 2 && replication > 1; w.short {
			replication--
		}
		mode, err := c.modeFor(w.name, 0o666)
		if err != nil {
			return err
		}
		if w.out, err = c.create(w.name, replication, mode); err != nil {
			return err
		}
		w.client, w.info, w.written = c, nil, 0
	}
	if w.info, err = c.Stat(w.name); err != nil {
		return err
	}
	return checkReplicated(w.info, fixStripedOutput)
}

func (w *writer) Write(p []byte) (int, error) {
	if w.err == nil && !w.streaming {
		if len(w.held)+len(p) <= maxHeld {
			w.held = append(w.held, p...)
			return len(p), nil
		}
		w.fail(w.fromStart(func() error { return w.send(p) }))
		w.held, w.streaming = nil, true
	} else if w.err == nil {
		w.fail(w.send(p))
	}
	if w.err != nil {
		return 0, w.err
	}
	return len(p), nil
}

func (w *writer) Finish() error {
	if w.err == nil && w.streaming {
		w.fail(w.complete())
	} else if w.err == nil {
		w.fail(w.fromStart(w.complete))
	}
	if w.err == nil && w.short {
		w.fail(w.cluster.retry(func(c *client) error { return c.SetReplication(w.name, uint16(c.replication)) }))
	}
	if w.err != nil {
		w.Abort()
	}
	return w.err
}

func (w *writer) fail(err error) { w.err = w.cluster.explain("write", w.loc, err) }

// fromStart sends what is held and calls then, on a new file after each failure.
func (w *writer) fromStart(then func() error) error {
	var spoiled bool
	return w.cluster.retry(func(c *client) error {
		if spoiled {
			if err := w.discard(c); err != nil {
				return err
			}
			spoiled = false
		}
		if w.out == nil || w.info == nil {
			if err := w.create(c); err != nil {
				return err
			}
		}
		spoiled = true
		if err := w.send(w.held); err != nil {
			return err
		}
		return then()
	})
}

// send writes p, and has each full block synced to its DataNodes' disks.
func (w *writer) send(p []byte) error {
	blockSize := w.client.blockSize
	for len(p) > 0 {
		// The library copies all that it is given at once.
		n, err := w.out.Write(p[:min(int64(len(p)), blockSize-w.written%blockSize, maxHeld)])
		p, w.written = p[n:], w.written+int64(n)
		if err == nil && w.written%blockSize == 0 {
			err = w.out.Sync()
		}
		if err != nil {
			return w.blame(err)
		}
	}
	return nil
}

func (w *writer) complete() error {
	if err := w.out.Sync(); err != nil {
		return w.blame(err)
	}
	// The DataNodes tell the NameNode of the last block a moment after they tell us.
	deadline := time.Now().Add(w.cluster.limits.idle)
	for wait := time.Millisecond; ; wait = min(2*wait, time.Second) {
		err := w.out.Close()
		if !gohdfs.IsErrReplicating(err) {
			return w.blame(err)
		}
		if time.Now().After(deadline) {
			return dataFailure{errors.New("no DataNode reported the last block to the NameNode")}
		}
		time.Sleep(wait)
	}
}

// blame names the DataNodes of a failed pipeline.
func (w *writer) blame(err error) error {
	if !gohdfs.IsErrWritePipelineFailed(err) {
		return err
	}
	w.pipelines++
	return dataFailure{fmt.Errorf("the DataNodes %s did not take the block at offset %d: %w",
		pipeline(w.out), w.written-w.written%w.client.blockSize, errors.Unwrap(err))}
}

// discard removes the file, unless another has taken its name.
func (w *writer) discard(c *client) error {
	w.hangUp()
	now, err := c.Stat(w.name)
	if err == nil && (w.info == nil || sameFile(now, w.info)) {
		err = c.Remove(w.name)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func (w *writer) hangUp() {
	if w.out != nil {
		_ = w.out.Abandon() // fails if no block is open
		w.out = nil
	}
}

func (w *writer) Abort() {
	_ = w.cluster.retry(w.discard)
	w.hangUp()
	w.held = nil
}
