// Package spool keeps files on local disk while they are written: private
// directories that outlive no process for long, and files to which many writers
// append whole lines.
package spool

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

const dirPrefix = "mrfs-spool-"

// A Dir is a private directory. If its process dies, the next [NewDir] beside
// it removes it.
type Dir struct {
	Path string
	lock *os.File
}

// NewDir makes a Dir under tmp, or under the system's directory if that is empty.
func NewDir(tmp string) (*Dir, error) {
	tmp, err := filepath.Abs(cmp.Or(tmp, os.TempDir()))
	if err != nil {
		return nil, err
	}
	sweep(tmp)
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
	return os.RemoveAll(d.Path)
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

// sweep removes this user's directories that no process holds.
func sweep(tmp string) {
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
