// Package spool keeps files on local disk while they are written: private
// directories that outlive no process for long, and files to which many writers
// append whole lines.
package spool

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

const dirPrefix = "mrfs-spool-"

// A Dir is a private directory. If its process dies, the next process to make one
// beside it removes it.
type Dir struct {
	Path string
	lock *os.File
}

// swept holds the directories that [NewDir] has swept. Once a process is enough, and
// each task makes a Dir.
var swept sync.Map

// NewDir makes a Dir under tmp, or under the system's directory if that is empty.
func NewDir(tmp string) (*Dir, error) {
	tmp, err := filepath.Abs(cmp.Or(tmp, os.TempDir()))
	if err != nil {
		return nil, err
	}
	_, done := swept.LoadOrStore(tmp, true)
	if !done {
		Sweep(tmp)
	}
	for {
		path, err := os.MkdirTemp(tmp, dirPrefix)
		if err != nil {
			return nil, tmpError(err)
		}
		// Another process's sweep may take the directory before it is locked.
		lock, err := lockDir(path)
		if err == nil {
			return &Dir{path, lock}, nil
		}
		if !errors.Is(err, os.ErrNotExist) && !errors.Is(err, unix.EWOULDBLOCK) {
			return nil, tmpError(errors.Join(err, os.Remove(path)))
		}
	}
}

// Remove removes the directory and all in it.
func (d *Dir) Remove() error {
	defer d.lock.Close()
	if os.RemoveAll(d.Path) == nil {
		return nil
	}
	OpenUp(d.Path)
	return os.RemoveAll(d.Path)
}

// OpenUp gives this user back what a command took away below root, as by copying
// a read-only tree there: the right to read files, and to change directories.
func OpenUp(root string) {
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() && !entry.Type().IsRegular() {
			return nil
		}
		needed := fs.FileMode(0o400)
		if entry.IsDir() {
			needed = 0o700
		}
		if info, err := entry.Info(); err == nil && info.Mode()&needed != needed {
			_ = os.Chmod(path, info.Mode()|needed) // if not, the caller's next step says so
		}
		return nil
	})
}

func lockDir(path string) (*os.File, error) {
	f, err := os.OpenFile(path, os.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
	if err != nil {
		return nil, err
	}
	if err = unix.Flock(int(f.Fd()), unix.LOCK_EX|unix.LOCK_NB); err == nil {
		_, err = os.Lstat(path)
	}
	if err != nil {
		_ = f.Close()
		return nil, err
	}
	return f, nil
}

// Sweep removes this user's directories under tmp that no process holds.
func Sweep(tmp string) {
	tmp = cmp.Or(tmp, os.TempDir())
	dir, err := os.Open(tmp)
	if err != nil {
		return
	}
	names, _ := dir.Readdirnames(0)
	_ = dir.Close()
	for _, name := range names {
		var st unix.Stat_t
		if !strings.HasPrefix(name, dirPrefix) {
			continue
		}
		path := filepath.Join(tmp, name)
		if unix.Lstat(path, &st) != nil || int(st.Uid) != os.Geteuid() {
			continue
		}
		if lock, err := lockDir(path); err == nil {
			_ = (&Dir{path, lock}).Remove()
		}
	}
}

// Scratch returns a file under tmp that has no name, and so ends with its process.
func Scratch(tmp string) (*os.File, error) {
	f, err := os.CreateTemp(tmp, "mrfs-scratch-")
	if err != nil {
		return nil, tmpError(err)
	}
	if err := os.Remove(f.Name()); err != nil {
		_ = f.Close()
		return nil, err
	}
	return f, nil
}

func tmpError(err error) error { return fmt.Errorf("%w; choose another --tmp", err) }
