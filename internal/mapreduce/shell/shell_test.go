package shell

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"mrfs/internal/testing/testenv"
)

func text(input string) func(*Stdin) error {
	return func(stdin *Stdin) error {
		_, err := io.WriteString(stdin, input)
		return err
	}
}

func TestPipelines(t *testing.T) {
	testenv.NeedTools(t, "bash", "dash")
	for _, c := range []struct {
		script, stdout string
		status         int
		bashOnly       bool
	}{
		{script: "cat", stdout: "a\nb\n"},
		{script: ""},
		{script: "exit 3", status: 3},
		{script: "false | cat", status: 1},
		{script: "cat | (exit 4) | cat", status: 4},
		{script: "cat | false", status: 1},
		{script: "{ false | cat; } | cat", status: 1},
		{script: "x=$(false | cat) && echo no", status: 1},
		{script: "x=`false | cat` && echo no", status: 1},
		{script: "if true; then for i in 1; do false | cat; done; fi", status: 1},
		{script: "false | cat || echo caught", stdout: "caught\n"},
		{script: "false; echo goes on", stdout: "goes on\n"},
		{script: "yes | head -1", stdout: "y\n"},
		{script: "while :; do echo y; done | head -1", stdout: "y\n"},
		{script: "{ yes | cat; } | head -1", stdout: "y\n"},
		{script: "{ false | yes; } | head -1", stdout: "y\n", status: 1},
		{script: "sh -c 'kill -TERM $$' | cat", status: 143},
		{script: "grep z"},
		{script: "grep z # nothing"},
		{script: "grep a | grep z | wc -l", stdout: "0\n"},
		{script: "grep a /no/such/file | cat", status: 2},
		{script: "false | grep z", status: 1},
		{script: "false | grep z && echo no", status: 1},
		{script: `LC_ALL=C \grep z | env -i A=b /bin/grep z | timeout 9 "grep" z`},
		{script: "</dev/null grep z"},
		{script: "grep a >/no/such/file", status: 1, bashOnly: true},
		{script: "cat | grep a </no/such/file | cat", status: 1, bashOnly: true},
		{script: "grep a >/no/such/file || echo failed", stdout: "failed\n"},
		{script: "grep a /no/such/file 2>/dev/null", status: 2},
		{script: "set -e; cat | grep z >/dev/null; echo end", stdout: "end\n"},
		{script: "grep z >/dev/null; echo $?", stdout: "1\n"},
		{script: "grep z >/dev/null || echo none", stdout: "none\n"},
		{script: "GREP_COLORS=ms=7 grep --color=always a 2>&1 | grep -c 7m", stdout: "1\n"},
		{script: "env false grep", status: 1},
		{script: "cd / && (cat | { grep z; })"},
		{script: "grep z && echo found"},
		{script: "grep z || echo none", stdout: "none\n"},
		{script: "grep z || false", status: 1},
		{script: "grep z || test $? = 1 && echo one", stdout: "one\n"},
		{script: "grep z; echo $?", stdout: "1\n"},
		{script: "! grep -q a", status: 1},
		{script: "! cat | grep z && echo none", stdout: "none\n"},
		{script: "if yes | grep -q y; then echo yes; fi", stdout: "yes\n"},
		{script: "if false; then :; elif grep z; then echo yes; else echo no; fi", stdout: "no\n"},
		{script: "while grep z; do echo again; done"},
		{script: "has() { grep -q z; }; has || echo no; has", stdout: "no\n"},
		{script: "f() { false | grep z; }; f", status: 1},
		{script: "set -eu; grep z; yes | head -1; echo end", stdout: "y\nend\n"},
		{script: "set -e; { false; echo no; } | cat", status: 1},
		{script: "set -e; false | cat; echo no", status: 1},
		{script: "grep z <<E | cat - /dev/fd/3 3<<F\nz|\nE\nf\nF\n", stdout: "z|\nf\n"},
		{script: "cat <<E\n$(echo é | grep é)\nE", stdout: "é\n"},
		{script: "cat |\n  # why\n  grep \\\n a", stdout: "a\n"},
		{script: "echo a | grep a & wait", stdout: "a\n"},
		{script: `echo "$(echo 'a | b' | grep b)"`, stdout: "a | b\n"},
		{script: "case a in a) echo a | grep z;; esac"},
		{script: "cat |", status: 2},
		{script: "false | true; echo ${PIPESTATUS[*]}", stdout: "1 0\n", bashOnly: true},
		{script: "eval 'false | cat'", status: 1, bashOnly: true},
		{script: "time grep z |& cat", bashOnly: true},
		{script: "tee >(sleep 0.2; grep b) >/dev/null", stdout: "b\n", bashOnly: true},
	} {
		for _, shell := range []string{"bash", "dash"} {
			if c.bashOnly && shell != "bash" {
				continue
			}
			var stdout, stderr bytes.Buffer
			err := Command{Script: c.script, Feed: text("a\nb\n"), Stdout: &stdout, Stderr: &stderr}.run(t.Context(), shell, shell == "bash")
			status := 0
			if err != nil {
				if _, scanErr := fmt.Sscanf(err.Error(), "exit status %d", &status); scanErr != nil {
					t.Errorf("%s: %q: %v", shell, c.script, err)
				}
			}
			if status != c.status || stdout.String() != c.stdout {
				t.Errorf("%s: %q gave status %d and %q, want %d and %q; stderr: %s", shell, c.script, status, &stdout, c.status, c.stdout, &stderr)
			}
		}
	}
}

func TestNothingOutlivesACommand(t *testing.T) {
	tooLong := errors.New("too long")
	for script, want := range map[string]error{"sleep 600 & echo $!": nil, "sleep 600 & echo $!; wait": tooLong} {
		ctx, cancel := context.WithCancelCause(t.Context())
		var pid string
		err := Command{Script: script, Feed: text(""), Stderr: io.Discard, Stdout: writerFunc(func(p []byte) error {
			pid = strings.TrimSpace(string(p))
			if want != nil {
				cancel(want)
			}
			return nil
		})}.Run(ctx)
		cancel(nil)
		if !errors.Is(err, want) {
			t.Errorf("%q: %v, want %v", script, err, want)
		}
		for tries := 0; ; tries++ {
			stat, err := os.ReadFile("/proc/" + pid + "/stat")
			if err != nil || bytes.Contains(stat, []byte(") Z")) {
				break
			}
			if tries == 1000 {
				t.Fatalf("%q left %s", script, stat)
			}
			time.Sleep(10 * time.Millisecond)
		}
	}
}

type writerFunc func([]byte) error

func (f writerFunc) Write(p []byte) (int, error) { return len(p), f(p) }

func TestADaemonCannotHoldTheTask(t *testing.T) {
	testenv.NeedTools(t, "setsid")
	var stdout bytes.Buffer
	dir := t.TempDir()
	script := "setsid sh -c 'touch up; while [ -e up ]; do sleep 0.1; done' <&0 & until [ -e up ]; do sleep 0.01; done; echo done"
	err := Command{Script: script, Dir: dir, Feed: text(strings.Repeat("x", 4<<20)), Stdout: &stdout, Stderr: io.Discard}.Run(t.Context())
	if err != nil || stdout.String() != "done\n" {
		t.Errorf("got %q, %v", &stdout, err)
	}
}

func TestFailuresAroundTheCommand(t *testing.T) {
	broken := errors.New("broken")
	err := Command{Script: "cat; true", Feed: func(*Stdin) error { return broken }, Stdout: io.Discard, Stderr: io.Discard}.Run(t.Context())
	if !errors.Is(err, broken) {
		t.Errorf("a failed read gave %v", err)
	}
	err = Command{Script: "yes", Feed: text(""), Stdout: writerFunc(func([]byte) error { return broken }), Stderr: io.Discard}.Run(t.Context())
	if !errors.Is(err, broken) {
		t.Errorf("a failed write gave %v", err)
	}
}

func lines(t testing.TB, size int) (*os.File, []byte) {
	var data []byte
	for i := 0; len(data) < size; i++ {
		data = fmt.Appendf(data, "%d is a line of about the length that a log has, give or take\n", i)
	}
	name := filepath.Join(t.TempDir(), "lines")
	if err := os.WriteFile(name, data, 0o600); err != nil {
		t.Fatal(err)
	}
	f, err := os.Open(name)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = f.Close() })
	return f, data
}

func TestSplice(t *testing.T) {
	f, data := lines(t, 5<<20)
	run := func(script string, length int) ([]byte, error) {
		var stdout bytes.Buffer
		feed := func(stdin *Stdin) error { return stdin.Splice(f, 7, int64(length)) }
		err := Command{Script: script, Feed: feed, Stdout: &stdout, Stderr: io.Discard}.Run(t.Context())
		return stdout.Bytes(), err
	}
	if got, err := run("cat", len(data)-9); err != nil || !bytes.Equal(got, data[7:len(data)-2]) {
		t.Errorf("cat got %d bytes, %v", len(got), err)
	}
	if got, err := run("head -c 3", len(data)-9); err != nil || !bytes.Equal(got, data[7:10]) {
		t.Errorf("head got %q, %v", got, err)
	}
	if _, err := run("cat", len(data)); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("a short file gave %v", err)
	}
}

func BenchmarkFeed(b *testing.B) {
	f, data := lines(b, 128<<20)
	for _, tool := range []string{"mawk '{n+=NF} END {print n}'", "grep -c zzz", "mawk 1"} {
		for source, redirect := range map[string]string{"pipe": "", "file": " <" + f.Name()} {
			b.Run(tool+"/"+source, func(b *testing.B) {
				b.SetBytes(int64(len(data)))
				feed := func(stdin *Stdin) error { return stdin.Splice(f, 0, int64(len(data))) }
				for b.Loop() {
					if err := (Command{Script: tool + redirect, Feed: feed, Stdout: io.Discard, Stderr: os.Stderr}).Run(b.Context()); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
