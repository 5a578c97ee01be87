package shell

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"mrfs/internal/testing/testenv"
)

// withOutDir gives a command the output $OUT, which is a link as the runner's may be.
func withOutDir(t *testing.T, c Command) (_ Command, out string) {
	c.OutDir, c.Stderr, out = t.TempDir(), io.Discard, t.TempDir()
	if err := os.Symlink(out, filepath.Join(c.OutDir, "main")); err != nil {
		t.Fatal(err)
	}
	c.Env = append(os.Environ(), "OUT="+c.OutDir+"/main")
	return c, out
}

func TestACommandIsNotOverWhileItsOutputIsHeld(t *testing.T) {
	testenv.NeedTools(t, "bash", "dash", "setsid")
	// The writers start inside scripts of their own, where we cannot see them.
	for _, script := range []string{
		`sh -c '(sleep 0.2; echo done) &'`,
		`bash -c 'tee >(sleep 0.2; cat) >/dev/null'`,
		`sh -c 'setsid sh -c "sleep 0.2; echo done" &'`,
		`sh -c '(sleep 0.2; echo done) >$OUT/f 2>&1 &'`,
		`sh -c '(sleep 0.2; echo done) | sh -c "cat >\$0" $OUT/f >/dev/null &'; sleep 0.1`,
		`bash -c 'exec >$OUT/f 2>&1 19>&-; setsid sh -c "sleep 0.2; echo done" &'`,
		`sh -c 'exec 3<&0; (sleep 0.2; cat <&3) &'`,
	} {
		for _, shell := range []string{"bash", "dash"} {
			var stdout bytes.Buffer
			c, out := withOutDir(t, Command{Script: script, Feed: text("done\n"), Stdout: &stdout, Warn: func(w string) { t.Error(script, w) }})
			err := c.run(t.Context(), shell, shell == "bash")
			file, _ := os.ReadFile(filepath.Join(out, "f"))
			if got := stdout.String() + string(file); err != nil || got != "done\n" {
				t.Errorf("%s: %s gave %q, %v", shell, script, got, err)
			}
		}
	}
}

func TestAnIdleWriterIsKilledAndNamed(t *testing.T) {
	testenv.NeedTools(t, "setsid")
	for _, script := range []string{"sleep 600 & echo $!", "setsid sleep 600 <&0 & echo $!", "sleep 600 >$OUT/f & echo $!"} {
		var stdout bytes.Buffer
		var warning string
		c, _ := withOutDir(t, Command{
			Script: script + "; until grep -q ^sleep /proc/$!/cmdline; do :; done", Feed: text(strings.Repeat("x", 4<<20)), Stdout: &stdout,
			Warn: func(w string) { warning = w }, maxIdle: 200 * time.Millisecond,
		})
		if err := c.Run(t.Context()); err != nil || !strings.HasPrefix(warning, "`sleep 600` held") {
			t.Errorf("%s: %v, with the warning %q", script, err, warning)
		}
		awaitDeath(t, strings.TrimSpace(stdout.String()))
	}
}

func TestAWriterThatWaitsForUsIsNotIdle(t *testing.T) {
	t.Parallel()
	const size, patience = 4 << 20, time.Second
	dawdle := func() { time.Sleep(3 * patience / 2) }
	got := 0
	c, _ := withOutDir(t, Command{
		Script: "exec 3<&0; cat <&3 &", maxIdle: patience,
		Feed: func(stdin *Stdin) error { dawdle(); return text(strings.Repeat("x", size))(stdin) },
		Stdout: writerFunc(func(p []byte) error {
			if got == 0 {
				dawdle()
			}
			got += len(p)
			return nil
		}),
	})
	if err := c.Run(t.Context()); err != nil || got != size {
		t.Errorf("got %d bytes, %v", got, err)
	}
}

func TestWaitingForAWriterEndsWithTheContext(t *testing.T) {
	testenv.NeedTools(t, "setsid")
	tooLong := errors.New("too long")
	ctx, cancel := context.WithCancelCause(t.Context())
	defer cancel(nil)
	var stdout bytes.Buffer
	c, _ := withOutDir(t, Command{Script: "setsid sleep 600 & echo $!", Feed: text(""), Stdout: &stdout, Status: func(string) { cancel(tooLong) }})
	if err := c.Run(ctx); !errors.Is(err, tooLong) {
		t.Errorf("got %v", err)
	}
	awaitDeath(t, strings.TrimSpace(stdout.String()))
}

func TestWhatCountsAsWork(t *testing.T) {
	gone := id{pid: -1} // which reads and writes nothing
	for name, c := range map[string]struct {
		process
		stdout, stderr int64
		works          bool
	}{
		"asleep":      {process: process{id: gone}},
		"a heartbeat": {process: process{id: gone, ticks: 1}, stderr: 9},
		"printing":    {process: process{id: gone}, stdout: 1, works: true},
		"computing":   {process: process{id: gone, ticks: 5}, works: true},
		"starved":     {process: process{id: gone, running: true}, works: true},
	} {
		var m workMeter
		m.idleFor(nil, 0, 0)
		m.lastWork = time.Now().Add(-time.Hour)
		var idle time.Duration
		for i := range int64(4) {
			p := c.process
			p.ticks *= i
			idle = m.idleFor([]process{p}, c.stdout*i, c.stderr*i)
		}
		if works := idle < time.Hour; works != c.works {
			t.Errorf("%s: works is %t", name, works)
		}
	}
}
