package host

import (
	"os"
	"os/exec"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// unreaped returns a child that has ended.
func unreaped(t *testing.T) (pid int, started uint64) {
	child := exec.Command("true")
	must(t, child.Start())
	t.Cleanup(func() { _ = child.Wait() })
	must(t, unix.Waitid(unix.P_PID, child.Process.Pid, new(unix.Siginfo), unix.WEXITED|unix.WNOWAIT, nil))
	started, _, err := readProcess(child.Process.Pid)
	must(t, err)
	return child.Process.Pid, started
}

func TestAHolderIsDeadOnlyIfThatCanBeKnown(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*Holder)
		old    bool
		want   Fate
	}{
		"this process":            {func(*Holder) {}, false, Alive},
		"an earlier one, its pid": {func(h *Holder) { h.started-- }, false, Dead},
		"no such pid":             {func(h *Holder) { h.pid = 1<<22 + 1 }, false, Dead},
		"ended":                   {func(h *Holder) { h.pid, h.started = unreaped(t) }, false, Dead},
		"another container":       {func(h *Holder) { h.namespaces++; h.started-- }, false, Unknown},
		"another machine":         {func(h *Holder) { h.machine++; h.started-- }, true, Unknown},
		"an earlier boot":         {func(h *Holder) { h.boot++ }, true, Dead},
		"a clone of this machine": {func(h *Holder) { h.boot++ }, false, Unknown},
		"a later version":         {func(h *Holder) { *h = ParseHolder("2-x") }, true, Unknown},
	} {
		f, err := os.Open(t.TempDir())
		must(t, err)
		if c.old {
			must(t, os.Chtimes(f.Name(), time.Unix(1, 0), time.Unix(1, 0)))
		}
		h := Self(f)
		h.remote = true
		c.change(&h)
		if got := ParseHolder(h.String()).Fate(f); got != c.want {
			t.Errorf("%s: got fate %d, want %d", name, got, c.want)
		}
		must(t, f.Close())
	}
}
