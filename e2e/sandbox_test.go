package e2e

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/moby/sys/mountinfo"

	"mrfs/internal/testing/testenv"
)

const (
	nobody        = 65534
	scriptTimeout = 10 * time.Minute
)

// A sandbox is an empty directory in which one user runs shell scripts, with
// mrfs on the PATH. Mounts left in it are detached when the test ends.
type sandbox struct {
	t    *testing.T
	dir  string
	user *syscall.Credential // nil for whoever runs the tests
	env  []string
}

func newSandbox(t *testing.T) *sandbox {
	t.Helper()
	return newSandboxIn(t, "")
}

func newSandboxIn(t *testing.T, parent string) *sandbox {
	t.Helper()
	root, err := os.MkdirTemp(parent, "mrfs-test-") //nolint:usetesting // other users cannot enter t.TempDir
	must(t, err)
	t.Cleanup(func() {
		mounts, _ := mountinfo.GetMounts(mountinfo.PrefixFilter(root))
		for _, m := range mounts {
			if syscall.Unmount(m.Mountpoint, syscall.MNT_DETACH) != nil {
				_ = exec.Command("fusermount3", "-uz", m.Mountpoint).Run()
			}
		}
		_ = os.RemoveAll(root)
	})
	s := &sandbox{t: t, dir: filepath.Join(root, "home")}
	must(t, os.Chmod(root, 0o755))
	must(t, os.Mkdir(s.dir, 0o755))
	must(t, os.Mkdir(s.tmpDir(), 0o755))
	s.env = append(os.Environ(),
		"PATH="+binDir+":"+os.Getenv("PATH"), "TMPDIR="+s.tmpDir(), "LC_ALL=C", "AWS_EC2_METADATA_DISABLED=true",
		"GORACE=atexit_sleep_ms=0 log_path="+filepath.Join(binDir, "race"))
	return s
}

// newMountSandbox is newSandbox for a test that mounts.
func newMountSandbox(t *testing.T) *sandbox {
	t.Helper()
	testenv.NeedFUSE(t)
	return newSandbox(t)
}

// eachUser runs a test that mounts, as root and as an ordinary user.
func eachUser(t *testing.T, test func(t *testing.T, s *sandbox)) {
	t.Run("root", func(t *testing.T) {
		needRoot(t)
		test(t, newMountSandbox(t))
	})
	t.Run("user", func(t *testing.T) {
		s := newMountSandbox(t)
		if os.Geteuid() == 0 {
			testenv.NeedTools(t, "fusermount3")
			if s = s.asNobody(); s.try("test -w /dev/fuse").status != 0 {
				testenv.Missing(t, "ordinary users may not open /dev/fuse; chmod 666 it, as udev does")
			}
			must(t, os.Chown(s.dir, nobody, nobody))
			must(t, os.Chown(s.tmpDir(), nobody, nobody))
		}
		test(t, s)
	})
}

func needRoot(t *testing.T) {
	t.Helper()
	if os.Geteuid() != 0 {
		testenv.Missing(t, "this test needs root")
	}
}

// asNobody is the same directory, for another user.
func (s *sandbox) asNobody() *sandbox {
	other := *s
	other.user = &syscall.Credential{Uid: nobody, Gid: nobody}
	other.env = append([]string{}, append(s.env, "HOME="+s.dir)...)
	return &other
}

// withRelease makes mrfs the release build, for a test that starts it hundreds of times.
func (s *sandbox) withRelease() *sandbox {
	s.env = append(s.env, "PATH="+filepath.Join(binDir, "release")+":"+binDir+":"+os.Getenv("PATH"))
	return s
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// tmpDir is the scripts' $TMPDIR.
func (s *sandbox) tmpDir() string { return filepath.Join(s.dir, "..", "tmp") }

func (s *sandbox) path(name string) string { return filepath.Join(s.dir, name) }

// write makes a file, and its directories, as the sandbox's user.
func (s *sandbox) write(name, data string) {
	s.t.Helper()
	cmd := s.command(`mkdir -p -- "$(dirname -- "$1")"; cat > "$1"`, name)
	cmd.Stdin = strings.NewReader(data)
	must(s.t, cmd.Run())
}

func (s *sandbox) read(name string) string {
	s.t.Helper()
	return s.sh(`cat -- "$1"`, name)
}

// command prepares a bash script, with args as $1 and on. It is killed, with
// its process group, when the test ends or after scriptTimeout.
func (s *sandbox) command(script string, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(s.t.Context(), scriptTimeout)
	s.t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, "bash", append([]string{"-euo", "pipefail", "-c", script, "test"}, args...)...)
	cmd.Dir, cmd.Env = s.dir, s.env
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: s.user, Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = 5 * time.Second
	return cmd
}

type result struct {
	stdout, stderr string
	status         int
}

// try runs a script that may fail.
func (s *sandbox) try(script string, args ...string) result {
	s.t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := s.command(script, args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		s.t.Fatal(err)
	}
	return result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// sh runs a script that must succeed, and returns its stdout.
func (s *sandbox) sh(script string, args ...string) string {
	s.t.Helper()
	r := s.try(script, args...)
	if r.status != 0 {
		s.t.Fatalf("%s\nexit status %d\nstdout: %.2000s\nstderr: %.4000s", script, r.status, r.stdout, r.stderr)
	}
	return r.stdout
}

// want runs a script that must succeed and print exactly this.
func (s *sandbox) want(script, stdout string) {
	s.t.Helper()
	if got := s.sh(script); got != stdout {
		s.t.Errorf("%s\n got: %.2000q\nwant: %.2000q", script, got, stdout)
	}
}

// waitingNote is what sync and unmount say when they are slow, as on a busy machine.
var waitingNote = regexp.MustCompile(`(?m)^mrfs: waiting for .*\n`)

// wantError runs a script that must end with this status, and with one line
// from mrfs on stderr that holds each of the words.
func (s *sandbox) wantError(script string, status int, words ...string) {
	s.t.Helper()
	r := s.try(script)
	r.stderr = waitingNote.ReplaceAllString(r.stderr, "")
	ok := r.status == status && strings.HasPrefix(r.stderr, "mrfs: ") && strings.Count(r.stderr, "\n") == 1
	for _, word := range words {
		ok = ok && strings.Contains(r.stderr, word)
	}
	if !ok {
		s.t.Errorf("%s\n got: status %d, %q\nwant: status %d, one line with %q", script, r.status, r.stderr, status, words)
	}
}
