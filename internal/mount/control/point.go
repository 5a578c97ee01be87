// Package control manages a mount from outside: it finds it in the mount
// table, talks to its server, and unmounts it.
package control

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"
)

// A Point is a mrfs mount in the mount table.
type Point struct {
	Dir    string
	source string
	owner  int
}

const fsType = "fuse.mrfs"

func newPoint(m *mountinfo.Info) *Point {
	p := &Point{Dir: m.Mountpoint, source: m.Source}
	for option := range strings.SplitSeq(m.VFSOptions, ",") {
		_, _ = fmt.Sscanf(option, "user_id=%d", &p.owner)
	}
	return p
}

// RealPath resolves links without asking the file system at dir, which may be dead.
func RealPath(dir string) (string, error) {
	fd, err := unix.Open(filepath.Clean(dir), unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return "", fmt.Errorf("%s: %w", dir, err)
	}
	defer unix.Close(fd)
	return os.Readlink(fmt.Sprint("/proc/self/fd/", fd))
}

// Find returns nil if no mrfs is mounted on dir.
func Find(dir string) (*Point, error) {
	dir, err := RealPath(dir)
	if errors.Is(err, unix.ENOENT) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	mounts, err := mountinfo.GetMounts(func(m *mountinfo.Info) (skip, stop bool) { return m.Mountpoint != dir, false })
	if err != nil || len(mounts) == 0 || mounts[len(mounts)-1].FSType != fsType {
		return nil, err
	}
	return newPoint(mounts[len(mounts)-1]), nil
}

// ClearDead unmounts this user's dead mounts whose paths start with prefix, and
// removes their directories. It is a courtesy, and may fail.
func ClearDead(prefix string) {
	mounts, _ := mountinfo.GetMounts(mountinfo.FSTypeFilter(fsType))
	for _, m := range mounts {
		if p := newPoint(m); strings.HasPrefix(p.Dir, prefix) && p.owner == os.Geteuid() && p.Dead() && p.Detach() == nil {
			_ = os.Remove(p.Dir)
		}
	}
}

// Dead reports whether the mount has lost its server.
func (p *Point) Dead() bool {
	// A server that is stopped still accepts connections, but would leave Statfs waiting.
	if conn, err := p.Dial(); err == nil {
		conn.Close()
		return false
	}
	err := unix.Statfs(p.Dir, &unix.Statfs_t{})
	return errors.Is(err, unix.ENOTCONN) || errors.Is(err, unix.ECONNABORTED)
}

// ErrBusy means that a process has a file or directory of the mount open.
var ErrBusy = errors.New("busy")

// Unmount fails with ErrBusy if the mount is in use.
func (p *Point) Unmount() error { return p.unmount(0, "-u") }

// Detach takes the mount out of sight at once, and ends it when it is no longer in use.
func (p *Point) Detach() error { return p.unmount(unix.MNT_DETACH, "-uz") }

func (p *Point) unmount(flags int, option string) error {
	err := unix.Unmount(p.Dir, flags)
	if errors.Is(err, unix.EPERM) {
		err = runFusermount(option, "--", p.Dir)
	}
	if errors.Is(err, unix.EBUSY) {
		return fmt.Errorf("%s is %w", p.Dir, ErrBusy)
	}
	if err != nil {
		return fmt.Errorf("unmount %s: %w", p.Dir, err)
	}
	return nil
}

func findFusermount() (string, error) {
	newer, _ := exec.LookPath("fusermount3")
	older, _ := exec.LookPath("fusermount")
	if newer == "" && older == "" {
		return "", errors.New("fusermount3 is not installed; install the package fuse3")
	}
	return cmp.Or(newer, older), nil
}

func runFusermount(args ...string) error {
	fusermount, err := findFusermount()
	if err != nil {
		return err
	}
	cmd := exec.Command(fusermount, args...)
	cmd.Env = append(os.Environ(), "LC_ALL=C")
	out, err := cmd.CombinedOutput()
	switch message := strings.TrimSpace(string(out)); {
	case err == nil || message == "":
		return err
	case strings.HasSuffix(message, "busy"):
		return unix.EBUSY
	default:
		return errors.New(message)
	}
}

// Users names some of the processes that use the mount, as "awk (pid 7)".
func (p *Point) Users() []string {
	const most = 5
	var users []string
	processes, _ := filepath.Glob("/proc/[0-9]*")
	for _, process := range processes {
		links, _ := filepath.Glob(process + "/fd/*")
		uses := slices.ContainsFunc(append(links, process+"/cwd"), func(link string) bool {
			target, _ := os.Readlink(link)
			return strings.HasPrefix(target+"/", p.Dir+"/")
		})
		if uses && len(users) < most {
			name, _ := os.ReadFile(process + "/comm")
			users = append(users, fmt.Sprintf("%s (pid %s)", strings.TrimSpace(string(name)), filepath.Base(process)))
		}
	}
	return users
}
