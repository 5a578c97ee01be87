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

	"mrfs/internal/base/host"
)

// A Dir lies in one named by topPrefix, a dot, its holder, a dot and a random number. Release
// 0.1.0 used a hyphen and no holder, and would sweep such names even if they were another machine's.
const topPrefix = "mrfs-spool"

// These two are in that directory. The witness is an empty file that nothing makes again, as `mkdir -p` would the other.
const (
	contentName = "files"
	witnessName = "in-use"
)

// A Dir is a private directory. If its process dies, the next process of that machine
// to make one beside it removes it.
type Dir struct {
	Path string
	top  *os.File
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
	parent, err := os.OpenFile(tmp, unix.O_PATH, 0)
	if err != nil {
		return nil, tmpError(err)
	}
	defer parent.Close()
	for {
		top, err := os.MkdirTemp(tmp, topPrefix+"."+host.Self(parent).String()+".")
		if err != nil {
			return nil, tmpError(err)
		}
		d, err := furnish(top)
		if err == nil {
			return d, nil
		}
		_ = os.RemoveAll(top)
		// Another process's sweep may take the directory before it is held.
		if !errors.Is(err, fs.ErrNotExist) {
			return nil, tmpError(err)
		}
	}
}

func furnish(top string) (*Dir, error) {
	f, err := openDir(top)
	if err != nil {
		return nil, err
	}
	d := &Dir{filepath.Join(top, contentName), f}
	err = fs.ErrNotExist
	if host.Hold(f) {
		err = cmp.Or(os.WriteFile(d.witness(), nil, 0o600), os.Mkdir(d.Path, 0o700))
	}
	if err != nil {
		_ = f.Close()
		return nil, err
	}
	return d, nil
}

func (d *Dir) witness() string { return filepath.Join(d.top.Name(), witnessName) }

// Check fails if something has removed the directory, even if it is there again. To know
// that no file is missing, call it after they have been listed.
func (d *Dir) Check() error {
	f, err := os.Open(d.witness()) // NFS would answer a stat from its cache
	if err != nil {
		return fmt.Errorf("%s was removed while it was in use, so files may be lost; choose a --tmp that nothing else clears: %w", d.top.Name(), errors.Unwrap(err))
	}
	return f.Close()
}

// Remove removes the directory and all in it.
func (d *Dir) Remove() error {
	defer d.top.Close()
	_ = os.Remove(d.witness()) // first, so that Check fails before any file is gone
	if os.RemoveAll(d.top.Name()) == nil {
		return nil
	}
	OpenUp(d.top.Name())
	return os.RemoveAll(d.top.Name())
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

func openDir(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
}

// holderOf reports false for a name that is not a Dir's.
func holderOf(name string) (host.Holder, bool) {
	if parts := strings.Split(name, "."); len(parts) == 3 && parts[0] == topPrefix {
		return host.ParseHolder(parts[1]), true
	}
	return host.Holder{}, strings.HasPrefix(name, topPrefix+"-")
}

// Sweep removes this user's directories under tmp whose process is known to be dead.
// It so leaves those of other machines, which may share tmp.
func Sweep(tmp string) {
	tmp = cmp.Or(tmp, os.TempDir())
	dir, err := os.Open(tmp)
	if err != nil {
		return
	}
	names, _ := dir.Readdirnames(0)
	_ = dir.Close()
	for _, name := range names {
		if holder, ok := holderOf(name); ok {
			removeIfDead(filepath.Join(tmp, name), holder)
		}
	}
}

func removeIfDead(path string, holder host.Holder) {
	top, err := openDir(path)
	if err != nil {
		return
	}
	defer top.Close()
	var st unix.Stat_t
	if unix.Fstat(int(top.Fd()), &st) == nil && int(st.Uid) == os.Geteuid() && holder.Fate(top) == host.Dead {
		_ = (&Dir{top: top}).Remove()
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
