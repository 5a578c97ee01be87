package control

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"

	"golang.org/x/sys/unix"

	"mrfs/store"
)

const withoutFUSE = "mrfs run and mrfs cat work without it"

// CheckFUSE says what keeps this user from mounting, if it can tell.
func CheckFUSE(allowOther bool) error {
	device, err := os.OpenFile("/dev/fuse", os.O_RDWR, 0)
	switch {
	case errors.Is(err, os.ErrPermission):
		return fmt.Errorf("FUSE is not available: you may not open /dev/fuse; have its mode set to 666 (%s)", withoutFUSE)
	case err != nil:
		return fmt.Errorf("FUSE is not available: %w; run modprobe fuse, or give the container --device /dev/fuse (%s)", err, withoutFUSE)
	}
	_ = device.Close()
	if os.Geteuid() == 0 {
		return nil
	}
	if _, err := findFusermount(); err != nil {
		return fmt.Errorf("FUSE is not available: %w (%s)", err, withoutFUSE)
	}
	if allowOther {
		if conf, _ := os.ReadFile("/etc/fuse.conf"); !regexp.MustCompile(`(?m)^\s*user_allow_other\b`).Match(conf) {
			return errors.New("--allow-other needs the line user_allow_other in /etc/fuse.conf")
		}
	}
	return nil
}

// Vacate refuses a dir that mrfs serves already, and clears a dead mount from it.
func Vacate(dir string) error {
	point, err := Find(dir)
	if point == nil {
		return err
	}
	if !point.Dead() {
		return fmt.Errorf("%s is mounted already; run mrfs unmount on it first, or choose another directory", dir)
	}
	return point.Detach()
}

// Make makes the mount's directory, and returns its real path.
func Make(dir string) (string, error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return "", fmt.Errorf("%w; choose another directory to mount on", err)
	}
	if err := unix.Access(dir, unix.W_OK); errors.Is(err, unix.EACCES) {
		return "", fmt.Errorf("you may not write to %s, so you cannot mount on it; choose a directory of your own", dir)
	}
	return RealPath(dir)
}

// A Resolver finds where paths really lead, even if they do not exist yet.
type Resolver map[string]string

// Real is the absolute name with its links resolved. It remembers directories.
func (r Resolver) Real(name string) string {
	if r[name] == "" {
		resolved, err := filepath.EvalSymlinks(name)
		if err != nil && name != "/" {
			resolved = filepath.Join(r.Real(filepath.Dir(name)), filepath.Base(name))
		}
		r[name] = resolved
	}
	return r[name]
}

// Covers reports whether a mount on dir would hide loc, or the way to it.
func (r Resolver) Covers(dir, loc string) bool {
	if !filepath.IsAbs(loc) {
		return false
	}
	for dir = r.Real(dir); loc != "/"; loc = filepath.Dir(loc) {
		if store.Within(r.Real(loc), dir) {
			return true
		}
	}
	return dir == "/"
}
