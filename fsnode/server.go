// Package fsnode serves a job as a FUSE file system.
//
// The process that serves a mount must not use it, nor start commands that do:
// a fork holds the Go runtime while the child waits for the mount.
//
// Three habits of the kernel shape the nodes here. Under the writeback cache it
// ignores a file's change of size, so a file whose size changes is a new node
// with the same inode number. It pads a short read with NULs, so a read is whole
// or fails. And it interrupts a call for any signal, so long work runs detached
// and only the wait for it is given up.
package fsnode

import (
	"cmp"
	"fmt"
	"io"
	"log"
	"os"
	"strings"
	"time"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"mrfs/outputs"
	"mrfs/split"
)

// Config describes what a mount shows.
type Config struct {
	Plan   *split.Plan
	Opener *split.Opener
	// Outputs may be nil. The caller commits it.
	Outputs *outputs.Job
	// Shuffle may be nil.
	Shuffle Shuffle
	// Decoded splits wait in a cache of CacheSize bytes in the directory Tmp.
	Tmp       string
	CacheSize int64
	// ExactSizes makes a listing wait for a split's size, however long that takes.
	ExactSizes bool
	AllowOther bool
	// Source is the mount's first column in the mount table.
	Source string
	// Log, if set, receives each line of meta/errors.
	Log func(line string)
}

// A Server serves one mount.
type Server struct {
	tree *tree
	fuse *fuse.Server
	done chan struct{}
}

// The largest request that, with its header, fits a splice pipe; and, for
// root, one that matches the read-ahead. A larger read-ahead is no faster.
const (
	maxRequest     = 1008 << 10
	maxRequestRoot = 512 << 10
	readAheadKiB   = maxRequestRoot >> 10
)

// Mount returns once dir is served. Root needs no fusermount.
func Mount(dir string, cfg Config) (*Server, error) {
	privileged := isPrivileged()
	s, err := mount(dir, cfg, privileged)
	if err == nil && privileged && s.fuse.KernelSettings().Flags64()&fuse.CAP_PASSTHROUGH == 0 {
		// Only a mount tells what the kernel can do, and it must choose beforehand.
		if err = s.Unmount(); err == nil {
			s, err = mount(dir, cfg, false)
		}
	}
	if err != nil {
		return nil, err
	}
	if privileged {
		raiseReadAhead(dir)
	}
	return s, nil
}

// isPrivileged is false for the root of a user namespace.
func isPrivileged() bool {
	ids, err := os.ReadFile("/proc/self/uid_map")
	return os.Geteuid() == 0 && (err != nil || strings.Join(strings.Fields(string(ids)), " ") == "0 0 4294967295")
}

func mount(dir string, cfg Config, passthrough bool) (*Server, error) {
	t := newTree(cfg, passthrough)
	// Nothing changes behind the kernel's back; nodes that do set their own timeouts.
	forever := 24 * time.Hour
	opts := &fs.Options{
		EntryTimeout: &forever,
		AttrTimeout:  &forever,
		UID:          t.owner.Uid,
		GID:          t.owner.Gid,
		MountOptions: fuse.MountOptions{
			Name:              "mrfs",
			FsName:            cmp.Or(cfg.Source, "mrfs"),
			AllowOther:        cfg.AllowOther,
			DirectMountStrict: os.Geteuid() == 0,
			MaxWrite:          maxRequest,
			DisableXAttrs:     true, // or each write pays for a getxattr
			// Listing must not probe or decode each split.
			DisableReadDirPlus: true,
			Logger:             log.New(io.Discard, "", 0),
			PanicHandler: func(cause any) fuse.Status {
				return fuse.Status(t.fail("mrfs", fmt.Errorf("internal error: %v", cause)))
			},
		},
		RootStableAttr: &fs.StableAttr{Ino: 1},
	}
	if cfg.AllowOther {
		opts.Options = []string{"default_permissions"}
	}
	if passthrough {
		opts.MaxWrite = maxRequestRoot
		opts.MaxStackDepth = 2 // an output may lie on overlayfs
	} else {
		opts.ExtraCapabilities = fuse.CAP_WRITEBACK_CACHE
		opts.DisabledCapabilities = fuse.CAP_PASSTHROUGH
	}
	server, err := serve(dir, newRoot(t), opts)
	if err != nil {
		t.close()
		return nil, fmt.Errorf("mount %s: %s", dir, strings.TrimSpace(err.Error()))
	}
	s := &Server{tree: t, fuse: server, done: make(chan struct{})}
	go func() {
		server.Wait()
		t.close()
		close(s.done)
	}()
	return s, nil
}

// raiseReadAhead is only for speed, so it may fail, as where /sys is read-only.
func raiseReadAhead(dir string) {
	var st unix.Stat_t
	if unix.Stat(dir, &st) == nil {
		setting := fmt.Sprintf("/sys/class/bdi/%d:%d/read_ahead_kb", unix.Major(st.Dev), unix.Minor(st.Dev))
		_ = os.WriteFile(setting, fmt.Append(nil, readAheadKiB), 0)
	}
}

// Unmount fails if the mount is in use.
func (s *Server) Unmount() error {
	if err := s.fuse.Unmount(); err != nil {
		return err
	}
	<-s.done
	return nil
}

// Done is closed once the mount has ended, by whatever means.
func (s *Server) Done() <-chan struct{} { return s.done }

// Failure is the first read or write that failed. Since many tools ignore such
// errors, a job with one must not be committed.
func (s *Server) Failure() error { return s.tree.failure() }

// Counters are those of meta/status.json.
func (s *Server) Counters() map[string]int64 { return s.tree.counters() }
